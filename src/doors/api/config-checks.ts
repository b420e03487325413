// What the schema alone cannot say about a tenant file: it depends on the deployment, or on the tenant's secrets.
import type { TenantConfig } from '../../core/config/tenant-file.ts'
import { type Fault, formatPath } from '../../core/errors.ts'
import { egressFault } from '../../outbound/egress.ts'
import type { Env } from '../../platform/env.ts'
import { unfedRules } from '../heron/unfed-rules.ts'

/** A value in the file, with its path. */
type Found = [value: unknown, ...path: (string | number)[]]

function outboundUrls({ upstreams, webhooks, identity, authority }: TenantConfig): Found[] {
  return [
    ...Object.entries(upstreams).flatMap(([name, { mcp, http, oauth }]): Found[] => [
      [mcp, 'upstreams', name, 'mcp'],
      [http, 'upstreams', name, 'http'],
      [oauth?.token_url, 'upstreams', name, 'oauth', 'token_url'],
    ]),
    ...webhooks.map(({ url }, index): Found => [url, 'webhooks', index, 'url']),
    [identity?.jwks, 'identity', 'jwks'],
    [authority?.heron, 'authority', 'heron'],
    [authority?.jwks, 'authority', 'jwks'],
  ]
}

function secretNames({ upstreams, webhooks, authority }: TenantConfig): Found[] {
  return [
    ...Object.entries(upstreams).flatMap(([name, { headers = {}, oauth }]): Found[] => [
      ...Object.entries(headers).map(([header, value]): Found => {
        const secret = typeof value === 'string' || value.from === 'session' ? undefined : value.secret
        return [secret, 'upstreams', name, 'headers', header]
      }),
      [oauth?.client_secret.secret, 'upstreams', name, 'oauth', 'client_secret'],
    ]),
    ...webhooks.map(({ secret }, index): Found => [secret, 'webhooks', index, 'secret']),
    [authority?.api_key.secret, 'authority', 'api_key'],
  ]
}

function faultsAmong(found: Found[], faultOf: (value: string) => string | null): Fault[] {
  return found.flatMap(([value, ...path]) => {
    const message = typeof value === 'string' ? faultOf(value) : null
    return message === null ? [] : [{ path: formatPath(path), message }]
  })
}

/** URLs that the gateway would refuse to fetch. They refuse the file. */
export function egressFaults(config: TenantConfig, env: Env): Fault[] {
  return faultsAmong(outboundUrls(config), (url) => egressFault(url, env))
}

/** What is allowed, but is probably not what was meant. `hasSecret` says whether the tenant has one of that name. */
export function configWarnings(config: TenantConfig, hasSecret: (name: string) => boolean): Fault[] {
  const unset = faultsAmong(secretNames(config), (name) =>
    hasSecret(name) ? null : `names the secret "${name}", which is not set yet`,
  )
  return [...unset, ...unfedRules(config)]
}
