// Asks a person whether a client may act for them. It asks every time, so no earlier answer can serve another client.
import { equalBytes } from '@noble/ciphers/utils.js'
import { utf8 } from '../../core/crypto/bytes.ts'
import { durationMs, isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { findTenant } from '../../doors/admit.ts'
import type { DoorContext } from '../../doors/context.ts'
import { agentNameOf, listedName } from '../../doors/login/agent-name.ts'
import {
  type AuthorizationRequest,
  addressOf,
  answerUrl,
  checkRequest,
  issueCode,
} from '../../doors/login/authorize.ts'
import { type SignedIn, signedIn, startLogin } from '../../doors/login/browser.ts'
import { OAuthError } from '../../doors/login/oauth-error.ts'
import { loginOf } from '../../doors/login/person.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { withQuery } from '../page.ts'
import { htmlResponse, redirect } from '../respond.ts'
import { PublicLayout } from '../ui/layout.tsx'
import { Notice, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { baseOf, readForm } from '../visit.ts'
import { loginFailure } from './failure.tsx'

interface Asking {
  tenant: LeasedTenant
  request: AuthorizationRequest
  person: SignedIn
  /** This page's own path and query. */
  path: string
}

function formToken({ tenant, person, path }: Asking): string {
  return tenant.mac(`consent|${person.id}|${path}`)
}

function placeOf(redirectUri: string): string {
  const { protocol, host } = new URL(redirectUri)
  if (protocol === 'https:') return host
  return protocol === 'http:' ? 'a program on this device' : `whatever opens ${protocol} links`
}

/** The value has a line to itself, since a narrow column would break an address anywhere. */
function Fact({ name, children }: { name: string; children: string }): Html {
  return (
    <div>
      <p class="hint">{name}</p>
      <Code>{children}</Code>
    </div>
  )
}

function Consent({ asking }: { asking: Asking }): Html {
  const { tenant, request, person, path } = asking
  const { client, redirectUri, upstream } = request
  const endsAt = Date.now() + durationMs(loginOf(tenant).login.lifetime)
  const named = { name: client.name, redirectUri }
  return (
    <form class="card pad stack" method="post">
      <header>
        <h1>
          Let <Text>{client.name}</Text> act for you?
        </h1>
        <p class="muted">
          It could use {upstream ? <>the {upstream} tools</> : 'all the tools'} of {tenant.slug} in your name, as far as
          the policy lets it, until <Time at={isoTime(endsAt)} /> UTC.
        </p>
      </header>
      {listedName(tenant, named) === undefined && (
        <Notice tone="warn">
          This client chose its own name. Access goes to <strong>{placeOf(redirectUri)}</strong>. Allow it only if you
          have just asked that to connect.
        </Notice>
      )}
      <Fact name="Signed in as">{person.principal.ref}</Fact>
      <Fact name="Redirects to">{new URL(redirectUri).href}</Fact>
      {client.publisher && <Fact name="Described by">{client.publisher}</Fact>}
      <Fact name="Logged as">{agentNameOf(tenant, named)}</Fact>
      <input type="hidden" name="csrf" value={formToken(asking)} />
      <div class="row">
        <button class="primary" type="submit" name="decision" value="allow">
          Allow
        </button>
        <button type="submit" name="decision" value="deny">
          Deny
        </button>
      </div>
      <p class="hint">
        Not you? <a href={withQuery(`/t/${tenant.slug}/login`, { next: path, again: 1 })}>Use another account</a>
      </p>
    </form>
  )
}

function ask(c: DoorContext, asking: Asking): Response {
  const page = (
    <PublicLayout base={baseOf(c)} title="Allow a client" narrow>
      <Consent asking={asking} />
    </PublicLayout>
  )
  return htmlResponse(page, { leadsAway: true })
}

async function takeAnswer(c: DoorContext, asking: Asking): Promise<Response> {
  const { tenant, request, person } = asking
  const { csrf = '', decision } = await readForm(c)
  if (!equalBytes(utf8(csrf), utf8(formToken(asking)))) {
    throw new EgretError('permission', 'form_expired', 'This form belongs to another sign-in. Start again.')
  }
  if (decision !== 'allow') return redirect(answerUrl(request, { error: 'access_denied' }))
  return redirect(answerUrl(request, { code: issueCode(tenant, request, person) }))
}

export async function serveAuthorization(c: DoorContext): Promise<Response> {
  const tenant = await findTenant(c)
  const addressed = await addressOf(c, tenant)
  try {
    const request = checkRequest(addressed)
    const { pathname, search } = new URL(c.req.url)
    const [person, path] = [signedIn(c, tenant), pathname + search]
    if (!person) return await startLogin(c, tenant, path)
    const asking = { tenant, request, person, path }
    return c.req.method === 'POST' ? await takeAnswer(c, asking) : ask(c, asking)
  } catch (error) {
    if (!(error instanceof OAuthError)) throw error
    // Anyone can register an address, so nobody is sent there unasked (RFC 9700, section 4.11.2).
    const href = answerUrl(addressed, { error: error.code, error_description: error.message })
    return loginFailure(c, error, { label: `Return to ${placeOf(addressed.redirectUri)}`, href })
  }
}
