// A small tenant for tests of the gate: one HTTP upstream, and a policy that allows, holds and denies by name.

const TOOLS = ['get_order', 'refund', 'wipe', 'list_orders']

export function shopConfig(upstreamUrl: string, { rules = [], approval, ...sections }: any = {}) {
  return {
    upstreams: {
      shop: {
        http: upstreamUrl,
        tools: Object.fromEntries(TOOLS.map((name) => [name, { method: 'POST', path: `/${name}` }])),
      },
    },
    policy: {
      extends: 'none',
      rules: [
        { id: 'all', verdict: 'allow' },
        { id: 'refunds', match: { tool: 'shop.refund' }, verdict: 'step_up', approval },
        { id: 'never', match: { tool: 'shop.wipe' }, verdict: 'deny' },
        ...rules,
      ],
    },
    ...sections,
  }
}
