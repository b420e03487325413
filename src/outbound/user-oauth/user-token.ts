// A principal's access token, for one call or one list. The isolate keeps it, so a warm call asks no object.
import { EgretError } from '../../core/errors.ts'
import type { NotConnected, UpstreamUser } from '../../gate/upstream.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { Target } from '../target.ts'
import { type Challenge, parametersOf } from './challenge.ts'
import { connectionsOf } from './client.ts'
import { CONNECTIONS_DOCUMENT, connectPath } from './names.ts'
import type { Access } from './renewal.ts'

type User = Pick<UpstreamUser, 'principal' | 'subjectToken'>

/** The gateway keeps no token from a sign-in, and its own tokens are never passed on. */
const NOTHING_TO_EXCHANGE =
  "no token of theirs could be exchanged. That needs a call with their provider's JWT, or a subject_token from the backend"

/** In characters. */
const CAPACITY = 2 * 1024 * 1024

/** Each is good while its tenant's config and its connections document stay the same. */
const known = new BoundedMap<Access & { under: string }>(CAPACITY)

export class NotConnectedError extends EgretError {
  readonly answer: NotConnected

  constructor({ tenant, name, config }: Target, principal: string | undefined, state = 'has not connected') {
    const hasLink = principal !== undefined && config.user_oauth?.grant !== 'token_exchange'
    const lack = principal === undefined ? 'this session names no principal' : NOTHING_TO_EXCHANGE
    const reason = hasLink
      ? `The user ${state} their "${name}" account.`
      : `"${name}" acts in each user's own account, and ${lack}.`
    super('permission', 'not_connected', reason)
    this.answer = { reason, connectPath: hasLink ? connectPath(tenant, name, principal) : undefined }
  }
}

export class UserToken {
  readonly principal: string
  readonly #target: Target
  readonly #subjectToken: string | undefined
  readonly #key: string
  readonly #under: string
  #access: Access | undefined

  private constructor(target: Target, principal: string, subjectToken: string | undefined) {
    const { tenant, name, config } = target
    this.principal = principal
    this.#target = target
    this.#subjectToken = config.user_oauth?.grant === 'token_exchange' ? subjectToken : undefined
    this.#key = `${tenant.id} ${name} ${principal}`
    this.#under = `${tenant.documentHashes.config} ${tenant.documentHashes[CONNECTIONS_DOCUMENT]}`
    const cached = known.get(this.#key)
    if (cached?.under === this.#under && Date.now() < (cached.renewAt ?? Number.POSITIVE_INFINITY))
      this.#access = cached
  }

  /** Throws `NotConnectedError`. */
  static async of(target: Target, { principal, subjectToken }: User): Promise<UserToken> {
    if (principal === undefined) throw new NotConnectedError(target, principal)
    const token = new UserToken(target, principal, subjectToken)
    if (!token.#access) await token.#load()
    return token
  }

  get access(): Access {
    return this.#access as Access
  }

  /** Says whether there is now another token to try. Throws `NotConnectedError` where only the person can help. */
  async answer({ status, header }: Challenge, mayRenew: boolean): Promise<boolean> {
    const target = this.#target
    if (status === 401) {
      if (!mayRenew) throw new NotConnectedError(target, this.principal, 'must reconnect')
      await this.#load(this.access.token)
      return true
    }
    const { scope: fixed, grant } = target.config.user_oauth ?? {}
    const { error, scope } = parametersOf(header)
    const isStepUp = error === 'insufficient_scope' && fixed === undefined && grant !== 'token_exchange'
    if (!isStepUp || !scope) return false
    if (!(await connectionsOf(target, this.principal).wantScope(target.name, this.principal, scope))) return false
    throw new NotConnectedError(target, this.principal, 'must allow more access to')
  }

  async #load(refused?: string): Promise<void> {
    const { principal } = this
    const target = this.#target
    known.delete(this.#key)
    const asking = { principal, subjectToken: this.#subjectToken, refused }
    const access = await connectionsOf(target, principal).access(target.name, asking)
    if (!access) throw new NotConnectedError(target, principal, refused && 'must reconnect')
    this.#access = access
    known.set(this.#key, { ...access, under: this.#under }, this.#key.length + this.#under.length + access.token.length)
  }
}
