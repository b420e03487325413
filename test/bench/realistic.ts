// The workload's call as deployments make it: for a principal, under a rule that matches, with a new address each time.
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { ok } from '../support/gateway.ts'
import { WrongAnswer } from './calls.ts'
import { openTenant } from './egret.ts'
import { post } from './load.ts'
import { argsOf, resultOf, TOOL, tenantFile } from './workload.ts'

const RULE = {
  id: 'customer-lookups',
  verdict: 'allow',
  match: { tool: [`crm.${TOOL}`] },
  when: 'args.customer.startsWith("cus_")',
}

const addressOf = (n: number) => `person${n}@customer${n}.example`

/** Gives the function that makes a call in a session. Each session has a principal of its own. */
export async function realisticCaller(gatewayUrl: string) {
  const upstream = createServer(async (request, response) => {
    const { n } = (await json(request)) as { n: number }
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...resultOf(n), email: addressOf(n) }))
  })
  await new Promise<void>((listening) => upstream.unref().listen(0, '127.0.0.1', listening))
  const file = tenantFile(`http://127.0.0.1:${(upstream.address() as AddressInfo).port}`)
  const policy = { extends: 'default', rules: [RULE] }
  const { url, operator } = await openTenant(gatewayUrl, 'bench', { upstreams: { crm: file.upstreams.crm }, policy })
  const { key } = await ok(operator.post('/v1/keys', { role: 'agent', name: 'assistant' }))
  let calls = 0
  return async (session: string) => {
    const n = calls++
    const headers = { authorization: `Bearer ${key}`, 'idempotency-key': `call-${n}` }
    const principal = { type: 'human', ref: `user-of-${session}` }
    const reply = await post(`${url}/v1/actions`, headers, { tool: `crm.${TOOL}`, args: argsOf(n), session, principal })
    const action = JSON.parse(reply.text)
    if (action.rule !== RULE.id || action.result?.email !== addressOf(n)) throw new WrongAnswer(reply)
  }
}
