// How a call came by its addresses, what was kept of it, and what is withheld.
import { ORIGINS } from '../../core/policy/vocabulary.ts'
import type { KeptCall } from '../../core/wire/action.ts'
import { MAX_KEPT_ANCHORS, MAX_KEPT_ARGS_BYTES } from '../../gate/calls/kept-call.ts'
import type { AnchorSource } from '../../gate/calls/sources.ts'
import { Anchors, Arguments } from '../approvals/statement.tsx'
import { several } from '../ui/format.ts'
import { Notice } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'
import { OriginMark } from '../ui/words.tsx'
import type { Decided } from './records.ts'

const MAX_TARGETS_NAMED = 3

const KINDS: Partial<Record<string, string>> = {
  email: 'mail address',
  phone: 'phone number',
  iban: 'bank account',
  phrase: 'wording',
  secret: 'password',
}

function partOf({ type, role }: AnchorSource): string {
  const kind = KINDS[type] ?? type
  if (role === 'target') return `The ${kind} that it acts on`
  if (role === 'link') return `The ${kind} that it reaches`
  return role === 'secret' ? 'The password that it sets' : `The ${kind} that it quotes`
}

export function sourcesIn({ detail }: Decided): AnchorSource[] {
  return (detail?.sources ?? []) as AnchorSource[]
}

/** `href` leads to an earlier call. Where no source was recorded, it gives the least trusted origin alone. */
export function Sources({ decided, href }: { decided: Decided; href(action: string): string }): Html | null {
  const { origin, origin_assumed } = decided.body.inputs
  const sources = sourcesIn(decided)
  if (origin === undefined) return null
  const isExplained = sources.some((source) => ORIGINS.indexOf(source.origin) >= ORIGINS.indexOf(origin))
  return (
    <ul class="sources">
      {!isExplained && (
        <li>
          Its least trusted address: <OriginMark origin={origin} isAssumed={origin_assumed === true} />
        </li>
      )}
      {sources.map((source) => (
        <li class={`dot ${source.origin === 'prose' ? 'bad' : 'info'}`}>
          <span>
            {partOf(source)} was first seen {source.origin === 'prose' ? 'in the text' : 'as a field of a record'}{' '}
            returned by{' '}
            {source.action ? (
              <a href={href(source.action)}>
                <Code>{source.tool}</Code>
              </a>
            ) : (
              <Code>{source.tool}</Code>
            )}
            .
          </span>
        </li>
      ))}
    </ul>
  )
}

export function Targets({ kept: { anchors, more_anchors } }: { kept: KeptCall }): Html | null {
  if (anchors.length === 0) return null
  return (
    <p class="targets">
      It names{' '}
      {anchors.slice(0, MAX_TARGETS_NAMED).map(({ value }, index) => (
        <>
          {index > 0 && ', '}
          <strong>
            <Code>{value}</Code>
          </strong>
        </>
      ))}
      {(more_anchors || anchors.length > MAX_TARGETS_NAMED) && ' and more'}.
    </p>
  )
}

/** What a reader cannot see of a call that was held or refused, and why. */
export function withheld({ detail }: Decided, kept: KeptCall | undefined): string | undefined {
  if (detail === null) return 'Its details were erased, and with them any targets, arguments and sources.'
  if (kept) return kept.args ? undefined : 'Its arguments are withheld: only its targets were kept.'
  return 'Its targets and arguments are withheld: the tenant did not keep them.'
}

/** For the action's page, and for an approval link that is opened after the call has ended. */
export function Kept({ kept, isReduced = false }: { kept: KeptCall; isReduced?: boolean }): Html {
  const { anchors, more_anchors, args, args_left_out } = kept
  return (
    <>
      {more_anchors && <Notice tone="warn">Only its {MAX_KEPT_ANCHORS} least trusted addresses were kept.</Notice>}
      {anchors.length > 0 && <Anchors anchors={anchors} />}
      {args_left_out && (
        <Notice tone="warn">
          Its longest {args_left_out === 1 ? 'argument was' : `${several(args_left_out, 'argument')} were`} not kept,
          since a call keeps at most {MAX_KEPT_ARGS_BYTES / 1024} KiB.
        </Notice>
      )}
      {args && (Object.keys(args).length > 0 || !args_left_out) && (
        <Arguments args={args} isReduced={isReduced} isKept />
      )}
    </>
  )
}
