// The headers that prove the gateway, or its user, to an upstream.

import { EgretError } from '../core/errors.ts'
import { maskKnownSecrets } from '../core/sensitive/known-secrets.ts'
import type { UpstreamUser } from '../gate/upstream.ts'
import type { Deadline } from './deadline.ts'
import { accessToken, forgetAccessToken } from './oauth.ts'
import type { Target } from './target.ts'
import type { Challenge } from './user-oauth/challenge.ts'
import { UserToken } from './user-oauth/user-token.ts'

export class Credentials {
  readonly #target: Target
  readonly #headers: [string, string][] = []
  readonly #secrets: string[] = []
  readonly #clientSecret: string = ''
  #challenge: Challenge | undefined
  /** Set for an upstream with `user_oauth`. */
  readonly userToken: UserToken | undefined
  /** Equal for two users whom the upstream cannot tell apart. It holds secrets, so it stays in memory. */
  readonly identity: string
  /** For the query string. */
  readonly query: [string, string][]

  /** Throws `NotConnectedError` where the upstream needs the principal's own account and has no access to it. */
  static async of(target: Target, user: Omit<UpstreamUser, 'owner'>): Promise<Credentials> {
    return new Credentials(target, user, target.config.user_oauth && (await UserToken.of(target, user)))
  }

  private constructor(target: Target, user: Pick<UpstreamUser, 'secrets'>, userToken?: UserToken) {
    this.userToken = userToken
    this.#target = target
    const { mcp, headers = {}, query = {}, oauth } = target.config
    for (const [name, value] of Object.entries(headers)) {
      const text = typeof value === 'string' ? value : (value.prefix ?? '') + this.#secret(value, user)
      this.#headers.push([name.toLowerCase(), text])
    }
    this.query = Object.entries(query).map(([name, value]) => [name, (value.prefix ?? '') + this.#secret(value, user)])
    if (oauth) this.#clientSecret = this.#secret({ ...oauth.client_secret, from: 'tenant' }, user)
    const client = userToken?.access.connection ?? this.#clientSecret
    this.identity = JSON.stringify([target.tenant.id, target.name, mcp, this.#headers, oauth, client])
  }

  async headers(deadline: Deadline): Promise<Record<string, string>> {
    const headers = Object.fromEntries(this.#headers)
    const { oauth } = this.#target.config
    const token = oauth
      ? await accessToken(this.#target, oauth, this.#clientSecret, deadline)
      : this.userToken?.access.token
    if (token === undefined) return headers
    this.#secrets.push(token)
    return { ...headers, authorization: `Bearer ${token}` }
  }

  /** Call on each error status. `isUntouched` says that the server has taken no earlier part of this call. */
  refused(challenge: Challenge, isUntouched = true): void {
    const { oauth } = this.#target.config
    if (oauth && challenge.status === 401) forgetAccessToken(this.#target, oauth, this.#clientSecret)
    if (isUntouched && [401, 403].includes(challenge.status)) this.#challenge = challenge
  }

  /**
   * A request that gets 401 was not applied (RFC 9110, section 15.5.2), so it is made once more after the principal's
   * token is renewed. Throws `NotConnectedError` where only the principal can help.
   */
  async renewing<T>(send: () => Promise<T>, mayRenew = true): Promise<T> {
    const sending = send()
    if (!this.userToken) return sending
    await sending.catch(() => undefined)
    const challenge = this.#challenge
    this.#challenge = undefined
    return challenge && (await this.userToken.answer(challenge, mayRenew)) ? this.renewing(send, false) : sending
  }

  /** Servers repeat a credential in refusals, links and echoes of a request, and the agent must not learn it so. */
  redact<T>(value: T): T {
    return maskKnownSecrets(value, this.#secrets)
  }

  #secret(
    { secret: name, from }: { secret: string; from?: 'tenant' | 'session' },
    user: Pick<UpstreamUser, 'secrets'>,
  ): string {
    const own = from !== 'tenant' && Object.hasOwn(user.secrets, name) ? user.secrets[name] : undefined
    const value = (own ?? (from === 'session' ? undefined : this.#target.tenant.secret(name)))?.trim()
    if (value === undefined || !/^[\t\x20-\x7e]+$/.test(value)) {
      const holder = from === 'session' ? "session's " : ''
      const cause = value === undefined ? 'is not set' : 'is not one line of ASCII text'
      throw new EgretError('unprocessable', 'credential_missing', `The ${holder}secret "${name}" ${cause}.`)
    }
    this.#secrets.push(value)
    return value
  }
}
