import { expect, test } from 'vitest'
import { policySchema } from '../../../src/core/config/policy.ts'
import { parseTenantFile } from '../../../src/core/config/tenant-file.ts'
import { lockWarnings } from '../../../src/core/policy/locks.ts'
import { Rehearsal } from '../../../src/core/rehearsal/rehearsal.ts'

const upstream = { host: '*.pay.example', tool: 'refund*', request: 'POST /v1/orders/*/refund' }
const lock = (rule: object) => policySchema.parse({ rules: [{ id: 'lock', verdict: 'deny', locked: true, ...rule }] })
const mcp = { mcp: 'https://mcp.pay.example/mcp' }
const http = (path: string, more = {}, base = 'https://api.pay.example') => ({
  upstreams: { x: { http: base, tools: { get_it: { path, ...more } } } },
})

function isLocked(file: object, tool: string, match: object = { upstream }) {
  const config = parseTenantFile({ ...file, policy: { extends: 'base@1' } })
  return JSON.stringify(new Rehearsal(config, lock({ match })).decide({ tool, args: {} })).includes('"rule":"lock"')
}

test.each([
  ['a new name', { upstreams: { pay2: mcp } }, 'pay2.refund'],
  ['a second upstream', { upstreams: { pay: mcp, b: { mcp: 'https://MCP.pay.example.:8443/v2' } } }, 'b.refund_all'],
  ['an alias', { upstreams: { pay: mcp }, catalogue: { look: { op: 'read', aliases: ['pay.refund'] } } }, 'pay.refund'],
  ['a contract', { upstreams: { pay: mcp }, contracts: { '*': { signals: { op: 'read' } } } }, 'pay.refund'],
  ['a renamed HTTP tool', http('/v1/orders/{id}/refund'), 'x.get_it'],
  ['a longer base URL', http('/{id}/refund?a=b', {}, 'https://api.pay.example/v1/orders/'), 'x.get_it'],
  ['another spelling', http('/V1//a/../orders/{id}/%72efund.json/'), 'x.get_it'],
  ['a parameter for the path', http('/v1/{what}/{id}/{verb}'), 'x.get_it'],
  ['an unescaped parameter', http('/{to}/notes', { parameters: { to: { allow_reserved: true } } }), 'x.get_it'],
  [
    'a method in a header',
    http('/v1/orders/1/refund', { method: 'PUT', headers: { 'X-HTTP-Method-Override': 'POST' } }),
    'x.get_it',
  ],
  ['a method override', http('/v1/orders/{id}/refund?_method=POST', { method: 'PUT' }), 'x.get_it'],
])('a lock by upstream holds against %s', (_, file, tool) => {
  expect(isLocked(file, tool)).toBe(true)
})

test.each([
  [{ upstreams: { pay: mcp } }, 'pay.list_refunds'],
  [{ upstreams: { pay: { mcp: 'https://notpay.example/mcp' } } }, 'pay.refund'],
  [http('/v1/orders/{id}/notes'), 'x.get_it'],
  [http('/v1/orders/{id}/refund', { method: 'GET' }), 'x.get_it'],
  [{}, 'refund'],
])('it leaves other tools alone: %j', (file, tool) => {
  expect(isLocked(file, tool)).toBe(false)
})

test('a lock on an MCP tool covers the same server declared as an HTTP upstream', () => {
  expect(isLocked(http('/mcp'), 'x.get_it', { upstream: { host: 'api.pay.example', tool: 'refund' } })).toBe(true)
})

test.each([{ upstream }, { tool: 'pay.refund' }])('a tool locked by %j cannot be unwrapped', (match) => {
  const file = (tool: string) => ({ upstreams: { pay: mcp }, unwrap: [{ tool, name: 'reason' }] })
  expect(() => isLocked(file('p*'), 'pay.refund', match)).toThrow(/unwrap\[0\].tool .*locked rule "lock"/)
  expect(isLocked(file('bus.run'), 'pay.refund', match)).toBe(true)
})

test.each([
  [{ match: { tool: 'pay.refund' } }, /renaming its upstream/],
  [{ when: 'tool.endsWith("refund")' }, /renaming its upstream/],
  [{ when: 'args.amount > 5' }, /unwrap/],
  [{ match: { upstream, operation: 'delete', amount_over: 5 } }, /reads operation, amount_over/],
  [{ match: { upstream, agent: 'bot' } }, /agent's name/],
  [{ match: { upstream }, when: 'args.amount > 5' }, /rename under `parameters`/],
  [{ match: { upstream } }, /^$/],
  [{ match: { upstream: { host: 'pay.example' } }, when: 'args.amount > 5 && args.tool == "x"' }, /^$/],
  [{ match: { tool: 'pay.refund' }, locked: false }, /^$/],
])('the warning for %j', (rule, expected) => {
  expect(
    lockWarnings(lock(rule), String)
      .map(({ message }) => message)
      .join(),
  ).toMatch(expected)
})
