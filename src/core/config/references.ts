// What a tenant file points at outside itself: URLs and secrets.
import { type EgressEnv, egressFault } from '../egress.ts'
import { type Fault, formatPath } from '../errors.ts'
import { isBoundUrl } from './bindings.ts'
import type { EndpointHeaders } from './endpoint.ts'
import type { TenantConfig } from './tenant-file.ts'
import { signingSecrets, WEBHOOK_KEY_FAULT, webhookKey } from './webhooks.ts'

/** A value in the file, with its path. */
type Found = [value: unknown, ...path: (string | number)[]]

function outboundUrls(config: TenantConfig): Found[] {
  const { upstreams, webhooks, slack, telemetry, witnesses = [], identity, authority } = config
  return [
    ...Object.entries(upstreams).flatMap(([name, upstream]) => {
      const urls: Found[] = [
        [upstream.mcp, 'upstreams', name, 'mcp'],
        [upstream.http, 'upstreams', name, 'http'],
        [upstream.oauth?.token_url, 'upstreams', name, 'oauth', 'token_url'],
        ...(['token_url', 'revocation_url', 'issuer'] as const).map(
          (field): Found => [upstream.user_oauth?.[field], 'upstreams', name, 'user_oauth', field],
        ),
      ]
      return urls.filter(([url]) => typeof url === 'string' && !isBoundUrl(upstream, url))
    }),
    ...webhooks.map(({ url }, index): Found => [url, 'webhooks', index, 'url']),
    [slack?.api_url, 'slack', 'api_url'],
    [telemetry?.otlp, 'telemetry', 'otlp'],
    ...witnesses.map(({ url }, index): Found => [url, 'witnesses', index, 'url']),
    [identity?.jwks, 'identity', 'jwks'],
    [identity?.login && identity.issuer, 'identity', 'issuer'],
    [authority?.heron, 'authority', 'heron'],
    [authority?.jwks, 'authority', 'jwks'],
  ]
}

function headerSecrets(headers: EndpointHeaders, ...path: (string | number)[]): Found[] {
  return Object.entries(headers).map(([name, value]) => [
    typeof value !== 'string' && value.secret,
    ...path,
    'headers',
    name,
  ])
}

export function secretNames({ upstreams, webhooks, slack, telemetry, identity, authority }: TenantConfig): Found[] {
  return [
    ...Object.entries(upstreams).flatMap(([name, { headers = {}, query = {}, oauth, user_oauth }]): Found[] => [
      ...Object.entries(query).map(
        ([field, { secret, from }]): Found => [
          from === 'session' ? undefined : secret,
          'upstreams',
          name,
          'query',
          field,
        ],
      ),
      ...Object.entries(headers).map(([header, value]): Found => {
        const secret = typeof value === 'string' || value.from === 'session' ? undefined : value.secret
        return [secret, 'upstreams', name, 'headers', header]
      }),
      [oauth?.client_secret.secret, 'upstreams', name, 'oauth', 'client_secret'],
      [user_oauth?.client_secret?.secret, 'upstreams', name, 'user_oauth', 'client_secret'],
    ]),
    ...webhooks.map(({ secret }, index): Found => [secret, 'webhooks', index, 'secret']),
    ...webhooks.map(({ previous_secret }, index): Found => [previous_secret, 'webhooks', index, 'previous_secret']),
    ...webhooks.map(({ url }, index): Found => [typeof url !== 'string' && url.secret, 'webhooks', index, 'url']),
    ...webhooks.flatMap(({ headers }, index) => headerSecrets(headers, 'webhooks', index)),
    ...headerSecrets(telemetry?.headers ?? {}, 'telemetry'),
    [slack?.bot_token.secret, 'slack', 'bot_token'],
    [slack?.signing_secret.secret, 'slack', 'signing_secret'],
    [identity?.login?.client_secret.secret, 'identity', 'login', 'client_secret'],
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
export function egressFaults(config: TenantConfig, env: EgressEnv): Fault[] {
  return faultsAmong(outboundUrls(config), (url) => egressFault(url, env))
}

/** Secrets that are not set, or cannot serve. They are only warnings, since a secret may be set after the file. */
export function secretFaults(config: TenantConfig, secret: (name: string) => string | undefined): Fault[] {
  const signing = signingSecrets(config.webhooks)
  return faultsAmong(secretNames(config), (name) => {
    const value = secret(name)
    if (value === undefined) return `names the secret "${name}", which is not set yet`
    return signing.has(name) && !webhookKey(value) ? `names the secret "${name}", which ${WEBHOOK_KEY_FAULT}` : null
  })
}
