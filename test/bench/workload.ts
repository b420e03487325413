// The call that every measurement makes: a read with about 1 KiB of arguments and 1 KiB of result.
export const TOOL = 'get_customer'
export const MCP_REVISION = '2025-11-25'

const SENTENCE = 'The customer asked whether the order that left on Monday can still go to the new office. '

/** `n` is echoed, so that an answer which belongs to another call is caught. */
export function argsOf(n: number) {
  return {
    n,
    customer: 'cus_8f3a91c2',
    fields: ['name', 'email', 'plan', 'orders', 'notes'],
    include: { orders: true, invoices: false, limit: 3 },
    reason: SENTENCE.repeat(10),
  }
}

export function resultOf(n: number) {
  return {
    n,
    name: 'Ada Example',
    email: 'ada@customer.example',
    plan: 'team',
    orders: [1, 2, 3].map((order) => ({ id: `ord_${order}`, status: 'shipped', total: 1250 * order })),
    notes: SENTENCE.repeat(9),
  }
}

export const INPUT_SCHEMA = {
  type: 'object',
  properties: { n: { type: 'integer' }, customer: { type: 'string' }, reason: { type: 'string' } },
  required: ['customer'],
}

/** A tenant with the default policy, whose `crm` is the upstream's HTTP face and `desk` its MCP face. */
export function tenantFile(upstreamUrl: string) {
  return {
    upstreams: {
      crm: { http: upstreamUrl, tools: { [TOOL]: { path: '/customer', input_schema: INPUT_SCHEMA } } },
      desk: { mcp: `${upstreamUrl}/mcp` },
    },
  }
}
