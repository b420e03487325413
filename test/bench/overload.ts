// One tenant floods the gateway for a minute, while a quiet one goes on calling.
import { setTimeout as sleep } from 'node:timers/promises'
import { checkRanOnce, WrongAnswer } from './calls.ts'
import { openTenant, startEgret } from './egret.ts'
import { type Call, drive, rounded } from './load.ts'
import { type Child, residentMib } from './processes.ts'
import { tenantFile } from './workload.ts'

const SESSIONS = 200
const MINUTE = { ms: 60_000 }
/** Ten times the usual 32 clients; then enough of them to pass the bound on calls in flight. */
const FLOODS = [320, 2000]
const QUIET_PAUSE_MS = 200

export async function overload(upstream: Child) {
  // The heap is held to a Worker's 128 MB, so that growth which would end it on Cloudflare ends it here.
  process.env.MINIFLARE_WORKERD_V8_FLAGS = '--max-old-space-size=128'
  const { url, pid } = await startEgret()
  const loud = await openTenant(url, 'loud', tenantFile(upstream.url))
  const quiet = await openTenant(url, 'quiet', tenantFile(upstream.url))
  let refused = 0
  const flood: Call = (session) =>
    loud.call('api', `session-${session}`).catch((error: unknown) => {
      const { status = 0, headers = {} } = error instanceof WrongAnswer ? error.reply : {}
      if (![429, 503].includes(status) || !(Number(headers['retry-after']) > 0)) throw error
      refused++
      return sleep(Number(headers['retry-after']) * 1000)
    })
  await drive(flood, { clients: 32, sessions: SESSIONS }, { calls: 3000 })

  const floods = []
  for (const clients of FLOODS) {
    console.error(`${clients} clients`)
    const before = { answered: loud.answered(), refused }
    const memory: number[] = []
    const sampler = setInterval(() => memory.push(residentMib(pid)), MINUTE.ms / 6)
    const quietCall: Call = () => sleep(QUIET_PAUSE_MS).then(() => quiet.call('api', 'quiet'))
    const [, served] = await Promise.all([
      drive(flood, { clients, sessions: SESSIONS }, MINUTE),
      drive(quietCall, { clients: 1, sessions: 1 }, MINUTE),
    ]).finally(() => clearInterval(sampler))
    floods.push({
      clients,
      answered: loud.answered() - before.answered,
      refused: refused - before.refused,
      quiet_calls: served.calls,
      quiet_p50_ms: rounded(served.p50_ms - QUIET_PAUSE_MS, 0),
      quiet_slowest_ms: rounded(served.max_ms - QUIET_PAUSE_MS, 0),
      resident_mib: memory.join(' '),
    })
    await loud.delivered()
  }
  await checkRanOnce(upstream)
  return { floods, verified: { loud: await loud.verify(), quiet: await quiet.verify() } }
}
