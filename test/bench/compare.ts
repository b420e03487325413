// Egret beside the upstream itself, a bare proxy, the floor and another MCP proxy, in alternating rounds.
import { setTimeout as sleep } from 'node:timers/promises'
import { LOG_BACKOFF } from '../../src/gate/journal/outbox.ts'
import { checkRanOnce, type Door } from './calls.ts'
import { ALARMS_OVER_MS, openTenant, startEgret } from './egret.ts'
import { type Call, drive, median, rounded, type Sample, type Shape } from './load.ts'
import { direct, startFloor, startPassthrough, type Target } from './peers.ts'
import { type Child, cpuMs } from './processes.ts'
import { tenantFile } from './workload.ts'

const DOORS: Door[] = ['api', 'mcp']
const ALONE = { clients: 1, sessions: 1, ms: 500 }
/** A shared host's latency drifts by half within seconds, so one client's turns are many and short. */
const ALONE_ROUNDS = 15
const LOAD_ROUNDS = 3
/** One whole period of a busy session's alarm, so that each session's rings once in it. */
const PEAK = { clients: 32, sessions: 200, ms: LOG_BACKOFF.first }
const LOADS = [{ clients: 32, sessions: 1, ms: 1000 }, { clients: 1, sessions: 200, ms: 1000 }, PEAK]
/** The compiler needs some thousands of calls to finish with the code. */
const WARM_UP = { calls: 2000 }

type Row = { door: Door; target: string } & Shape
type Measured = Sample & { cpu_ms: number }

async function measure({ pid, delivered }: Target, call: Call, shape: typeof PEAK): Promise<Measured> {
  // An object that has rested since its last turn has been evicted.
  await drive(call, shape, { calls: shape.sessions })
  const before = cpuMs(pid)
  // A target that leaves no work behind it is steady at once.
  const sample = await drive(call, shape, { ms: delivered ? shape.ms : 500 })
  return { ...sample, cpu_ms: (cpuMs(pid) - before) / sample.calls }
}

export async function compare(upstream: Child) {
  const gateway = await startEgret()
  const tenant = await openTenant(gateway.url, 'bench', tenantFile(upstream.url))
  const through = (door: Door) => (session: number) => tenant.call(door, `${door}-${session}`)
  const egret: Target = {
    name: 'egret',
    pid: gateway.pid,
    doors: { api: through('api'), mcp: through('mcp') },
    // Its alarms must not land in another target's turn.
    delivered: () => Promise.all([tenant.delivered(), sleep(ALARMS_OVER_MS)]).then(() => undefined),
  }
  const { floor, bare } = await startFloor(upstream.url)
  const targets = [direct(upstream), bare, await startPassthrough(upstream.url, PEAK.sessions), floor, egret]
  const turns = DOORS.flatMap((door) =>
    targets.flatMap((target) => (target.doors[door] ? [{ door, target, call: target.doors[door] }] : [])),
  )

  console.error('Warming up')
  for (const { call } of turns) await drive(call, { clients: 32, sessions: 8 }, WARM_UP)
  await egret.delivered?.()

  const samples = new Map<string, Measured[]>()
  const take = async ({ door, target, call }: (typeof turns)[number], shape: typeof PEAK) => {
    const row: Row = { door, target: target.name, clients: shape.clients, sessions: shape.sessions }
    const key = JSON.stringify(row)
    samples.set(key, [...(samples.get(key) ?? []), await measure(target, call, shape)])
  }
  console.error('One client on one session')
  for (let round = 0; round < ALONE_ROUNDS; round++) {
    for (const turn of turns) await take(turn, ALONE)
  }
  await egret.delivered?.()
  for (let round = 1; round <= LOAD_ROUNDS; round++) {
    console.error(`Under load, round ${round} of ${LOAD_ROUNDS}`)
    for (const turn of turns) {
      for (const shape of LOADS) await take(turn, shape)
      await turn.target.delivered?.()
    }
  }
  console.error('Verifying the log')
  await checkRanOnce(upstream)
  const verified = await tenant.verify()

  const results = Array.from(samples, ([key, rounds]) => {
    const middle = (name: keyof Measured) => rounded(median(rounds.map((sample) => sample[name])))
    const row: Row = JSON.parse(key)
    const times = { p50_ms: middle('p50_ms'), p99_ms: middle('p99_ms'), cpu_ms: middle('cpu_ms') }
    return { ...row, per_second: Math.round(middle('per_second')), ...times }
  })
  const ratios = (other: string, door: Door) => {
    const ratio = (figure: 'per_second' | 'p50_ms', { clients, sessions }: Shape) => {
      const rows = results.filter((row) => row.door === door && row.clients === clients && row.sessions === sessions)
      const of = (target: string) => rows.find((row) => row.target === target)![figure]
      return rounded(of('egret') / of(other))
    }
    return { [`${door}_throughput`]: ratio('per_second', PEAK), [`${door}_p50`]: ratio('p50_ms', ALONE) }
  }
  return {
    results,
    verified,
    against_passthrough: ratios('passthrough', 'mcp'),
    against_floor: { ...ratios('floor', 'api'), ...ratios('floor', 'mcp') },
  }
}
