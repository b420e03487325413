// The authorization code grant with PKCE. A flow belongs to the principal who began it, and is found only by them.
import { calculatePKCECodeChallenge, generateRandomCodeVerifier, generateRandomState } from 'oauth4webapi'
import { hashText } from '../../core/crypto/hash.ts'
import { MINUTE } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { SYSTEM } from '../../tenancy/caller.ts'
import type { Target } from '../target.ts'
import { scopeUnion } from './challenge.ts'
import { askProvider, audienceOf, type Grant, type Provider, tokensOf } from './grant.ts'
import { type Grants, slotOf } from './grants.ts'
import { redirectUri } from './registry.ts'
import type { Store } from './store.ts'

export const FLOWS = 'flow/'
const FLOW_MS = 15 * MINUTE

/** Where a person is sent, and what for. */
export interface Plan {
  provider: Provider
  authorizationUrl: string
  scope?: string
  issuer?: string
  /** The provider says that it names itself in each answer (RFC 9207). */
  sendsIssuer: boolean
}

/** The query that the provider sends the browser back with. */
export type Callback = Partial<Record<'code' | 'state' | 'iss' | 'error', string>>

interface Flow extends Plan {
  audience: string
  /** A hash, and absent once an answer has come. */
  state?: string
  verifier: string
  redirectUri: string
}

function refused(code: string, message: string): EgretError {
  return new EgretError('invalid_request', code, `${message} Nothing was connected.`)
}

export class Flows {
  readonly #store: Store
  readonly #grants: Grants

  constructor(store: Store, grants: Grants) {
    this.#store = store
    this.#grants = grants
  }

  /** Gives the provider's URL. It takes the place of the principal's earlier flow for this upstream. */
  async begin(target: Target, principal: string, origin: string, plan: Plan): Promise<string> {
    const { scope: fixed, audience } = target.config.user_oauth ?? {}
    const slot = slotOf(target, principal)
    const earlier = this.#grants.fitting(target, slot)
    const scope = fixed ?? scopeUnion(plan.scope, earlier?.askedScope, earlier?.wantedScope)
    const state = generateRandomState()
    const verifier = generateRandomCodeVerifier()
    const bound = { audience: audienceOf(target), state: hashText(state), redirectUri: redirectUri(target, origin) }
    const flow: Flow = { ...plan, ...bound, scope, verifier }
    this.#store.put(target.tenant, FLOWS + slot, flow, Date.now() + FLOW_MS)
    const url = new URL(plan.authorizationUrl)
    const query = {
      response_type: 'code',
      client_id: plan.provider.client.id,
      redirect_uri: flow.redirectUri,
      code_challenge: await calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state,
      scope,
      audience,
      resource: plan.provider.resource,
      // An OpenID provider ignores `offline_access` without it (OpenID Connect Core, section 11).
      prompt: url.searchParams.get('prompt') ?? (scope?.split(' ').includes('offline_access') ? 'consent' : undefined),
    }
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value)
    return url.href
  }

  async finish(target: Target, principal: string, origin: string, callback: Callback): Promise<Grant> {
    const { tenant } = target
    const slot = slotOf(target, principal)
    const key = FLOWS + slot
    const flow = this.#store.get<Flow>(tenant, key)
    if (flow?.state !== hashText(callback.state ?? '') || flow.audience !== audienceOf(target)) {
      throw refused('invalid_state', 'This answer is not for a request that you have open, or it was already used.')
    }
    this.#store.put(tenant, key, { ...flow, state: undefined }, Date.now() + MINUTE)
    const { provider, verifier, scope } = flow
    const answer = await askProvider(target, provider, {
      grant_type: 'authorization_code',
      code: codeIn(callback, flow, redirectUri(target, origin)),
      code_verifier: verifier,
      redirect_uri: flow.redirectUri,
    })
    const made = { principal, provider, tokens: tokensOf(answer), scope: answer.scope ?? scope, askedScope: scope }
    const latest = this.#store.get<Flow>(tenant, key)
    if (!latest) {
      this.#grants.revocations.plan(tenant, slot, { ...made, upstream: target.name, audience: flow.audience })
      throw refused('invalid_state', 'The connection was revoked while it was being made.')
    }
    if (latest.state === undefined) this.#store.delete(key)
    return this.#grants.create(target, SYSTEM, { ...made, via: 'browser' })
  }
}

function codeIn({ code, iss, error }: Callback, flow: Flow, arrivedAt: string): string {
  if (arrivedAt !== flow.redirectUri) throw refused('invalid_redirect', 'This answer was meant for another address.')
  if (iss === undefined ? flow.sendsIssuer : iss !== (flow.issuer ?? iss)) {
    throw refused('invalid_issuer', 'This answer is not from the provider that was asked.')
  }
  if (code && error === undefined) return code
  if (error === 'access_denied') throw refused('access_denied', 'Access was declined at the provider.')
  const word = /^[a-z_]{1,40}$/.test(error ?? '') ? ` (${error})` : ''
  throw refused('authorization_failed', `The provider gave no authorization${word}.`)
}
