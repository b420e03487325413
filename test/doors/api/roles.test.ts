// Who may use each route. The expectations are written out here, and not read from the routes that they check.
import { afterAll, beforeAll, expect, it } from 'vitest'
import { type Answer, client, type Gateway, ok, startGateway } from '../../support/gateway.ts'

const EVERYONE = 'operator admin platform agent token approver auditor stranger nobody'
const ADMINS = 'operator admin'

/** `token` is a session token, `stranger` another tenant's admin key, and `nobody` no key at all. */
const ADMITTED: Record<string, string> = {
  'GET /healthz': EVERYONE,
  'GET /openapi.json': EVERYONE,
  'GET /tenant.schema.json': EVERYONE,
  'GET /v1/tenants': 'operator',
  'GET /v1/tenants/{slug}': 'operator',
  'DELETE /v1/tenants/{slug}': 'operator',
  'GET /v1/fleet': 'operator',
  'POST /v1/tenants/{slug}/move': 'operator',
  'POST /v1/keyring/rewrap': 'operator',
  'POST /v1/diagnostics/bindings': 'operator',
  'POST /v1/diagnostics/dead-letter': 'operator',
  'GET /v1/templates': 'operator',
  'POST /v1/templates': 'operator',
  'GET /v1/templates/{name}/{version}': 'operator',

  'GET /t/{tenant}/.well-known/jwks.json': EVERYONE,
  'GET /t/{tenant}/v1/whoami': 'operator admin platform agent token approver auditor',
  'GET /t/{tenant}/v1/config': ADMINS,
  'PUT /t/{tenant}/v1/config': ADMINS,
  'GET /t/{tenant}/v1/config/check': ADMINS,
  'POST /t/{tenant}/v1/config/check': ADMINS,
  'GET /t/{tenant}/v1/config/tools': ADMINS,
  'GET /t/{tenant}/v1/config/candidate': ADMINS,
  'PUT /t/{tenant}/v1/config/candidate': ADMINS,
  'DELETE /t/{tenant}/v1/config/candidate': ADMINS,
  'POST /t/{tenant}/v1/config/candidate/promote': ADMINS,
  'GET /t/{tenant}/v1/config/monitor': ADMINS,
  'GET /t/{tenant}/v1/config/history': ADMINS,
  'GET /t/{tenant}/v1/config/history/{revision}': ADMINS,
  'POST /t/{tenant}/v1/config/rollback': ADMINS,
  'GET /t/{tenant}/v1/catalogue': 'operator admin platform auditor',
  'GET /t/{tenant}/v1/keys': ADMINS,
  'POST /t/{tenant}/v1/keys': ADMINS,
  'DELETE /t/{tenant}/v1/keys/{id}': ADMINS,
  'GET /t/{tenant}/v1/sign-ins': ADMINS,
  'DELETE /t/{tenant}/v1/sign-ins': ADMINS,
  'GET /t/{tenant}/v1/secrets': ADMINS,
  'PUT /t/{tenant}/v1/secrets/{name}': ADMINS,
  'DELETE /t/{tenant}/v1/secrets/{name}': ADMINS,
  'POST /t/{tenant}/v1/signing-keys': ADMINS,
  'DELETE /t/{tenant}/v1/signing-keys/{kid}': ADMINS,

  'GET /t/{tenant}/v1/tools': 'operator admin platform agent token',
  'GET /t/{tenant}/v1/tools/changes': ADMINS,
  'POST /t/{tenant}/v1/tools/changes/accept': ADMINS,
  'POST /t/{tenant}/v1/local-servers/{name}/tools': 'platform agent token',
  'DELETE /t/{tenant}/v1/local-servers/{name}': ADMINS,
  'GET /t/{tenant}/v1/connections': 'operator admin platform',
  'POST /t/{tenant}/v1/connections/confirm': 'platform',
  'POST /t/{tenant}/v1/connections/{upstream}/link': 'operator admin platform agent',
  'PUT /t/{tenant}/v1/connections/{upstream}': 'platform',
  'DELETE /t/{tenant}/v1/connections/{upstream}': 'operator admin platform',
  'GET /t/{tenant}/v1/upstreams': 'operator admin platform auditor',

  'GET /t/{tenant}/v1/remembered': 'operator admin auditor',
  'POST /t/{tenant}/v1/remembered': ADMINS,
  'DELETE /t/{tenant}/v1/remembered/{id}': ADMINS,
  'GET /t/{tenant}/v1/stops': 'operator admin auditor',
  'PUT /t/{tenant}/v1/stops/tenant': ADMINS,
  'DELETE /t/{tenant}/v1/stops/tenant': ADMINS,
  'PUT /t/{tenant}/v1/stops/agents/{name}': ADMINS,
  'DELETE /t/{tenant}/v1/stops/agents/{name}': ADMINS,
  'PUT /t/{tenant}/v1/stops/tools/{name}': ADMINS,
  'DELETE /t/{tenant}/v1/stops/tools/{name}': ADMINS,
  'GET /t/{tenant}/v1/shadow': 'operator admin auditor',
  'POST /t/{tenant}/v1/shadow': ADMINS,
  'DELETE /t/{tenant}/v1/shadow/{id}': ADMINS,
  'GET /t/{tenant}/v1/break-glass': 'operator admin auditor',
  'POST /t/{tenant}/v1/break-glass': ADMINS,
  'DELETE /t/{tenant}/v1/break-glass/{id}': ADMINS,
  'POST /t/{tenant}/v1/erasures': ADMINS,
  'GET /t/{tenant}/v1/status': 'operator admin platform auditor',
  'GET /t/{tenant}/v1/budgets': 'operator admin platform',

  'GET /t/{tenant}/v1/evidence': 'operator admin auditor',
  'GET /t/{tenant}/v1/witnesses': 'operator admin auditor',
  'GET /t/{tenant}/v1/evidence/forks': 'operator admin auditor',
  'GET /t/{tenant}/v1/actions/{id}/proof': 'operator admin auditor',
  'GET /t/{tenant}/log/checkpoint': EVERYONE,
  'GET /t/{tenant}/log/consistency': EVERYONE,
  'GET /t/{tenant}/log/tile/{level}/{index}': EVERYONE,
  'GET /t/{tenant}/log/tile/entries/{index}': 'operator admin auditor',

  'POST /t/{tenant}/v1/sessions': 'platform agent',
  'POST /t/{tenant}/v1/sessions/{id}/requests': 'platform',
  'POST /t/{tenant}/v1/sessions/{id}/close': 'platform agent token',
  'GET /t/{tenant}/v1/actions': 'operator admin platform agent token auditor',
  'POST /t/{tenant}/v1/actions': 'platform agent token',
  'GET /t/{tenant}/v1/actions/{id}': 'operator admin platform agent token approver auditor',
  'POST /t/{tenant}/v1/actions/{id}/cancel': 'operator admin platform agent token',
  'POST /t/{tenant}/v1/actions/{id}/claim': 'platform agent token',
  'POST /t/{tenant}/v1/actions/{id}/result': 'platform agent token',
  'POST /t/{tenant}/v1/actions/{id}/answer': 'platform approver',
  'GET /t/{tenant}/v1/approvals': 'operator admin platform approver',
}

let gateway: Gateway
let slug: string
let keys: Record<string, string | undefined>
beforeAll(async () => {
  gateway = await startGateway()
  const [tenant, other] = await Promise.all([gateway.tenant(), gateway.tenant()])
  slug = tenant.slug
  keys = {
    operator: tenant.operator.key,
    admin: tenant.admin.key,
    platform: tenant.platform.key,
    agent: tenant.agent.key,
    token: (await ok(tenant.platform.post('/v1/sessions', { id: 'x', agent: 'bot' }))).token,
    approver: tenant.approver.key,
    auditor: tenant.auditor.key,
    stranger: other.admin.key,
    nobody: undefined,
  }
})
afterAll(() => gateway.close())

/** Past the door, a request may still be refused for naming nothing that exists, or for its body. */
function wasAdmitted({ status, body }: Answer): boolean {
  expect(status).toBeLessThan(500)
  expect(['route_not_found', 'method_not_allowed']).not.toContain(body.error?.code)
  return ![401, 403, 429].includes(status)
}

it('has a row for every route, and for no other', async () => {
  const { paths } = await ok(client(gateway.url).get('/openapi.json'))
  const served = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  )
  expect(Object.keys(ADMITTED).sort()).toEqual(served.sort())
})

it.each(Object.entries(ADMITTED))('%s admits %s', async (route, expected) => {
  const [method, pattern] = route.split(' ') as [string, string]
  const path = pattern.replace('{tenant}', slug).replace(/\{\w+\}/g, 'x')
  const body = method === 'GET' ? undefined : 'not JSON, so that nothing changes'
  const admitted = await Promise.all(
    Object.entries(keys).map(async ([who, key]) =>
      wasAdmitted(await client(gateway.url, key).send(method, path, body)) ? [who] : [],
    ),
  )
  expect(admitted.flat().sort()).toEqual(expected.split(' ').sort())
})
