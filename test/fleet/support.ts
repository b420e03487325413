// A template that has every section, and a fleet of tenants on it.
import pMap from 'p-map'
import { client, ok } from '../support/gateway.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

export function shopTemplate(name: string, rules: object[] = []) {
  const tools = Object.fromEntries(['get_order', 'refund', 'export'].map((tool) => [tool, { path: `/${tool}` }]))
  return {
    name,
    values: {
      shop_url: { type: 'url', example: 'https://shop.example', description: "your shop's API", locked: false },
      refund_limit: { type: 'number', default: 100, max: 1000 },
      daily_calls: { type: 'number', default: 1_000_000 },
    },
    upstreams: { shop: { http: { $value: 'shop_url' }, tools, locked: true } },
    policy: {
      extends: 'none',
      rules: [
        { id: 'all', verdict: 'allow' },
        { id: 'large', match: { tool: 'shop.refund' }, when: 'args.amount > values.refund_limit', verdict: 'deny' },
        ...rules,
      ],
    },
    budgets: [{ id: 'daily', calls: { $value: 'daily_calls' }, window: 'day', locked: true }],
    redact: [{ results: ['email'] }],
    tests: [{ name: 'huge refunds', tool: 'shop.refund', args: { amount: 5000 }, expect: 'deny' }],
  }
}

export const NO_EXPORTS = { id: 'no-exports', match: { tool: 'shop.export' }, verdict: 'deny' }

/** Adds two versions of the template `shop`, and `count` tenants on the first. Gives each tenant's agent. */
export async function openFleet(gatewayUrl: string, shopUrl: string, count: number) {
  const operator = client(gatewayUrl, OPERATOR_KEY)
  await ok(operator.post('/v1/templates', shopTemplate('shop')))
  await ok(operator.post('/v1/templates', shopTemplate('shop', [NO_EXPORTS])))
  const open = async (at: number) => {
    const path = `/t/tenant-${at}`
    await ok(operator.put(`${path}/v1/config`, { values: { shop_url: shopUrl }, policy: { extends: 'shop@1' } }))
    return client(gatewayUrl + path, (await ok(operator.post(`${path}/v1/keys`, { role: 'agent', name: 'bot' }))).key)
  }
  return pMap([...Array(count).keys()], open, { concurrency: 8 })
}
