// Whether a call costs more with many rules, tools or tenants, late in a long session, or with a feature on.

import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { ok } from '../support/gateway.ts'
import { listen } from '../support/http-server.ts'
import { TestWitness } from '../support/witness.ts'
import { openTenant, startEgret } from './egret.ts'
import { alternate, type Call, drive, median, rounded } from './load.ts'
import { type Child, cpuMs } from './processes.ts'
import { INPUT_SCHEMA, tenantFile } from './workload.ts'

const ROUNDS = 5
const CALLS_PER_ROUND = 400
const ALTERNATING_CALLS = 1000
/** The flush, the queue's wait for a batch, and the append. */
const DELIVERY_MS = 2000

interface Side {
  pid: number
  call: Call
}

const times = <Item>(count: number, make: (index: number) => Item) => Array.from({ length: count }, (_, i) => make(i))

/** CPU time can only be read for a whole turn. The ratio is the median of the rounds' own. */
async function cpuRatio(few: Side, many: Side, sessions: number) {
  const turn = async ({ pid, call }: Side) => {
    await drive(call, { clients: 1, sessions }, { calls: Math.max(9, sessions) })
    const before = cpuMs(pid)
    await drive(call, { clients: 1, sessions }, { calls: CALLS_PER_ROUND })
    // Delivery is part of this side's cost, and must not land in the other's turn.
    await sleep(DELIVERY_MS)
    return cpuMs(pid) - before
  }
  const ratios = []
  while (ratios.length < ROUNDS) {
    const ofFew = await turn(few)
    ratios.push((await turn(many)) / ofFew)
  }
  return median(ratios)
}

async function pair(name: string, few: Side, many: Side, sessions = 1) {
  console.error(name)
  const cpu = await cpuRatio(few, many, sessions)
  const [fewMs, manyMs] = await alternate([few.call, many.call], sessions, ALTERNATING_CALLS)
  await sleep(DELIVERY_MS)
  return {
    name,
    few_p50_ms: rounded(fewMs!),
    many_p50_ms: rounded(manyMs!),
    p50_ratio: rounded(manyMs! / fewMs!),
    cpu_ratio: rounded(cpu),
  }
}

/**
 * A mix of what people write: rules on a tool, on a pattern, with a condition, and on a dimension alone.
 * None matches the measured call, which must be allowed.
 */
function withRules(upstreamUrl: string, count: number) {
  const matches = (index: number) => [
    { match: { tool: [`crm.tool_${index}`] } },
    { match: { tool: [`system_${index}.*`] } },
    { match: { tool: [`crm.tool_${index}`] }, when: `args.customer == "cus_${index}"` },
    { match: { agent: [`agent-${index}`], operation: ['send'] } },
  ]
  const rules = times(count, (index) => ({ id: `rule-${index}`, verdict: 'deny', ...matches(index)[index % 4] }))
  return { ...tenantFile(upstreamUrl), policy: { extends: 'default', rules } }
}

function withTools(upstreamUrl: string, count: number) {
  const file = tenantFile(upstreamUrl)
  const names = times(count - 1, (index) => `tool_${index}`)
  for (const name of names)
    Object.assign(file.upstreams.crm.tools, { [name]: { path: '/', input_schema: INPUT_SCHEMA } })
  return { ...file, catalogue: Object.fromEntries(names.map((name) => [`crm.${name}`, { op: 'read' }])) }
}

async function warmGateway(upstreamUrl: string) {
  const { url, pid } = await startEgret()
  const side = async (slug: string, file: object = tenantFile(upstreamUrl)) => {
    const tenant = await openTenant(url, slug, file)
    return { pid, tenant, call: (session: number) => tenant.call('api', `session-${session}`) }
  }
  const first = await side('first')
  await drive(first.call, { clients: 32, sessions: 1 }, { calls: 10_000 })
  return { pid, side, first }
}

/** A tenant with a collector and a witness, which answer or hang. */
async function observed({ side }: Awaited<ReturnType<typeof warmGateway>>, upstreamUrl: string, slug: 'up' | 'down') {
  const witness = new TestWitness('witness.example')
  const { url, close } = await listen(async (request, response) => {
    const sent = await text(request)
    if (slug === 'down') return
    const { status, body } = request.url!.startsWith('/v1/') ? { status: 200, body: '{}' } : witness.answer(sent)
    response.writeHead(status).end(body)
  })
  const made = await side(slug, {
    ...tenantFile(upstreamUrl),
    telemetry: { otlp: url },
    witnesses: [{ url, key: witness.key }],
  })
  witness.logKey = (await ok(made.tenant.operator.get('/v1/witnesses'))).log_key
  return { ...made, close }
}

export async function scale({ url }: Child) {
  const [small, large] = [await warmGateway(url), await warmGateway(url)]
  const { pid, side, first } = small
  let made = 0
  const young: Call = () => first.tenant.call('api', `young-${Math.floor(made++ / (CALLS_PER_ROUND + 9))}`)
  const onEngine1 = await side('engine-1', { ...tenantFile(url), policy: { extends: 'default@1' } })
  const [plain, trying] = [await side('plain'), await side('trying')]
  await ok(trying.tenant.operator.put('/v1/config/candidate', withRules(url, 10)))
  const ratios = [
    await pair('default@2, against default@1', onEngine1, plain),
    await pair('a candidate, against none', plain, trying),
    await pair('a session past its 10,000th call, against its 10th', { pid, call: young }, first),
    await pair('1,000 rules', await side('rules-10', withRules(url, 10)), await side('rules', withRules(url, 1000))),
    await pair('2,000 tools', await side('tools-10', withTools(url, 10)), await side('tools', withTools(url, 2000))),
  ]

  const tenantsOf = async (gateway: typeof small, count: number): Promise<Side> => {
    const tenants: Side[] = []
    const add: Call = async (index) => {
      tenants[index] = await gateway.side(`tenant-${index}`)
      await tenants[index].call(0)
    }
    await drive(add, { clients: 8, sessions: count }, { calls: count })
    return { pid: gateway.pid, call: (session) => tenants[session % count]!.call(session) }
  }
  const [ten, thousand] = [await tenantsOf(small, 10), await tenantsOf(large, 1000)]
  ratios.push(await pair('1,000 tenants, 10 of them calling', ten, thousand, 10))
  ratios.push(await pair('1,000 tenants, 200 of them calling', ten, thousand, 200))

  // Last, because what a collector is still owed is retried for as long as the gateway runs.
  const [up, down] = [await observed(small, url, 'up'), await observed(small, url, 'down')]
  ratios.push(await pair('a collector and a witness that hang, against ones that answer', up, down))
  await Promise.all([up.close(), down.close()])
  return { ratios }
}
