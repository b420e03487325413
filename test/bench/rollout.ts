// How long `egret templates rollout` takes for a fleet, while its tenants go on calling.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { openFleet } from '../fleet/support.ts'
import { ok } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { startEgret } from './egret.ts'
import { median, quantile, rounded } from './load.ts'

const TENANTS = Number(process.env.EGRET_FLEET_SIZE ?? 1000)
const CALLERS = 4
const PAUSE_MS = 50
const CLI = join(import.meta.dirname, '../../src/cli/main.ts')

export async function rollout() {
  const [{ url }, shop] = await Promise.all([startEgret(), recordingServer(() => ({}))])
  const agents = await openFleet(url, shop.url, TENANTS)
  let sent = 0

  async function timed(step: string, ...flags: string[]) {
    console.error(step)
    const latencies: number[] = []
    let isRunning = true
    const call = async () => {
      while (isRunning) {
        const before = performance.now()
        const { status } = await ok(agents[sent++ % TENANTS]!.post('/v1/actions', { tool: 'shop.get_order', args: {} }))
        if (status !== 'executed') throw new Error(`A call ended as ${status}.`)
        latencies.push(performance.now() - before)
        await sleep(PAUSE_MS)
      }
    }
    const args = [CLI, 'templates', 'rollout', 'shop@2', '--url', url, '--json', ...flags]
    const options = { env: { ...process.env, EGRET_OPERATOR_KEY: OPERATOR_KEY }, maxBuffer: 2 ** 26 }
    const started = performance.now()
    const command = promisify(execFile)(process.execPath, args, options).finally(() => {
      isRunning = false
    })
    const [{ stdout }] = await Promise.all([command, ...Array.from({ length: CALLERS }, call)])
    return {
      step,
      tenants: JSON.parse(stdout).tenants.length,
      seconds: rounded((performance.now() - started) / 1000, 1),
      calls: latencies.length,
      call_p50_ms: rounded(median(latencies)),
      call_p99_ms: rounded(quantile(latencies, 0.99)),
    }
  }

  try {
    return {
      rollout: [
        await timed('dry run', '--dry-run'),
        await timed('move', '--yes'),
        await timed('back', '--back', '--yes'),
      ],
    }
  } finally {
    await shop.close()
  }
}
