// The public page on which anyone verifies a bundle. Its script is ../browser/verify.tsx.
import type { PropsWithChildren as With } from 'hono/jsx'
import { findTenant } from '../../doors/admit.ts'
import type { DoorContext } from '../../doors/context.ts'
import { assetPath } from '../assets.ts'
import { htmlResponse } from '../respond.ts'
import { Icon } from '../ui/icons.tsx'
import { PublicLayout } from '../ui/layout.tsx'
import { Heading, Notice } from '../ui/parts.tsx'
import type { Html } from '../ui/text.tsx'
import { baseOf } from '../visit.ts'

/** The input covers the whole box, so the browser itself takes a dropped file. */
function Drop({ name, title, multiple, children }: With<{ name: string; title: string; multiple?: true }>): Html {
  return (
    <label class="drop">
      <Icon name="file" />
      <strong>{title}</strong>
      <span class="hint">{children}</span>
      <span class="chosen mono" />
      <input type="file" id={name} multiple={multiple} />
    </label>
  )
}

export async function verifyPage(c: DoorContext): Promise<Response> {
  const { slug } = await findTenant(c)
  const base = baseOf(c)
  const lead =
    'Drop in a bundle and the public keys, or choose them. This browser checks them, and nothing is uploaded.'
  const page = (
    <PublicLayout base={base} title="Verify a bundle">
      <Heading title="Verify a bundle" lead={lead} />
      <noscript>
        <Notice tone="warn">The verifier is a script, and scripts are off in this browser.</Notice>
      </noscript>
      <form class="drops" autocomplete="off">
        <Drop name="bundle" title="Bundle">
          The console’s ZIP, or a .jsonl export
        </Drop>
        <Drop name="keys" title="Public keys">
          The tenant’s jwks.json
        </Drop>
        <Drop name="checkpoint" title="Saved checkpoint">
          Optional
        </Drop>
        <Drop name="receipts" title="Receipts" multiple>
          Optional
        </Drop>
        <Drop name="witnesses" title="Witnesses’ keys">
          Optional, one on each line
        </Drop>
        <label class="field quorum">
          Witnesses needed
          <input type="number" name="quorum" min="1" placeholder="All" />
        </label>
        <button type="reset">Remove the files</button>
      </form>
      <p class="hint">
        Take the keys from a source that you trust more than the bundle. This gateway publishes{' '}
        <a href={`/t/${slug}/.well-known/jwks.json`} download="jwks.json">
          those of {slug}
        </a>
        . It also serves this page; <code>egret verify</code> runs the same checks without it.
      </p>
      <progress hidden aria-label="Verifying" />
      <div id="report" aria-live="polite" />
      <script type="module" src={assetPath(base, 'verify.js')} />
    </PublicLayout>
  )
  return htmlResponse(page, { script: true })
}
