// The headers that prove the gateway, or its user, to an upstream.

import { EgretError } from '../core/errors.ts'
import { maskKnownSecrets } from '../core/sensitive/known-secrets.ts'
import type { UpstreamUser } from '../gate/upstream.ts'
import type { Deadline } from './deadline.ts'
import { accessToken, forgetAccessToken } from './oauth.ts'
import type { Target } from './target.ts'

export class Credentials {
  readonly #target: Target
  readonly #headers: [string, string][] = []
  readonly #secrets: string[] = []
  readonly #clientSecret: string = ''
  /** Equal for two users whom the upstream cannot tell apart. It holds secrets, so it stays in memory. */
  readonly identity: string
  /** For the query string. */
  readonly query: [string, string][]

  constructor(target: Target, user: Pick<UpstreamUser, 'secrets'>) {
    this.#target = target
    const { mcp, headers = {}, query = {}, oauth } = target.config
    for (const [name, value] of Object.entries(headers)) {
      const text = typeof value === 'string' ? value : (value.prefix ?? '') + this.#secret(value, user)
      this.#headers.push([name.toLowerCase(), text])
    }
    this.query = Object.entries(query).map(([name, value]) => [name, (value.prefix ?? '') + this.#secret(value, user)])
    if (oauth) this.#clientSecret = this.#secret({ ...oauth.client_secret, from: 'tenant' }, user)
    this.identity = JSON.stringify([target.tenant.id, target.name, mcp, this.#headers, oauth, this.#clientSecret])
  }

  async headers(deadline: Deadline): Promise<Record<string, string>> {
    const headers = Object.fromEntries(this.#headers)
    const { oauth } = this.#target.config
    if (!oauth) return headers
    const token = await accessToken(this.#target, oauth, this.#clientSecret, deadline)
    this.#secrets.push(token)
    return { ...headers, authorization: `Bearer ${token}` }
  }

  /** Call on a 401, so that the next request brings a new token. */
  refused(): void {
    const { oauth } = this.#target.config
    if (oauth) forgetAccessToken(this.#target, oauth, this.#clientSecret)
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
