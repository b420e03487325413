// Tells providers of revoked connections (RFC 7009). A request is wrapped under the deployment's key and needs
// nothing of its tenant's, so it still goes out once a deletion has destroyed the tenant's keys.
import type { Env } from '../../platform/env.ts'
import { deploymentOf } from '../../tenancy/deployment.ts'
import type { Wrapped } from '../../tenancy/keyring.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { Deadline } from '../deadline.ts'
import { envFor, type Route, targetNamed } from '../target.ts'
import { type Endpoint, postAsClient } from '../token-endpoint.ts'
import { audienceOf, credentialsOf, type Grant, PROVIDER_TIMEOUT_MS, updated } from './grant.ts'
import { Jobs } from './jobs.ts'
import type { Store } from './store.ts'

interface Revocation extends Pick<Endpoint, 'url' | 'client'> {
  route: Omit<Route, 'env'>
  tokens: { refresh_token?: string; access_token?: string }
}

type Revoked = Pick<Grant, 'upstream' | 'audience' | 'provider' | 'tokens'>

export class Revocations {
  readonly jobs: Jobs<Wrapped>
  readonly #env: Env
  readonly #place: string

  constructor(store: Store, env: Env, tenantId: string) {
    this.jobs = new Jobs(store, 'revoke')
    this.#env = env
    this.#place = `${tenantId}/revocation`
  }

  /** Does nothing where the provider has no such endpoint, or the client's secret is gone. */
  plan(tenant: LeasedTenant, key: string, { upstream, audience, provider: issuing, tokens }: Revoked): void {
    if (!issuing || !tokens) return
    const target = targetNamed(this.#env, tenant, upstream)
    const { revocationUrl: url, client } =
      target && audienceOf(target) === audience ? updated(target, issuing) : issuing
    if (!url || (client.secretName !== undefined && tenant.secret(client.secretName) === undefined)) return
    const { binding, mcp, http } = target?.config ?? ({} as Route['config'])
    const revocation: Revocation = {
      url,
      client: credentialsOf(tenant, client),
      route: { tenant: { slug: tenant.slug }, config: { binding, mcp, http } },
      tokens: { refresh_token: tokens.refresh, access_token: tokens.access },
    }
    const wrapped = deploymentOf(this.#env).keyring.wrap(JSON.stringify(revocation), this.#place)
    this.jobs.add(`${key}/${crypto.randomUUID()}`, wrapped, 0)
  }

  /** Many providers revoke all of a user's tokens together, so a late request would end a new connection. */
  cancel(key: string): void {
    this.jobs.removeAll(`${key}/`)
  }

  sendDue(): Promise<void> {
    return this.jobs.runDue(async (wrapped) => {
      const text = deploymentOf(this.#env).keyring.unwrap(wrapped, this.#place)
      const { url, client, route, tokens }: Revocation = JSON.parse(text)
      const endpoint = { env: envFor({ env: this.#env, ...route }), url, client }
      for (const [token_type_hint, token] of Object.entries(tokens)) {
        const deadline = new Deadline(PROVIDER_TIMEOUT_MS)
        const response = await deadline.run(() => postAsClient(endpoint, { token, token_type_hint }, deadline))
        await response.body?.cancel()
        if (response.status >= 500 || response.status === 429) throw new Error('The provider is busy.')
      }
    })
  }
}
