// EGRET_FLEET_SIZE sets a smaller fleet.
import { setTimeout as sleep } from 'node:timers/promises'
import pMap from 'p-map'
import { expect, it, onTestFinished } from 'vitest'
import { startServer } from '../crash/server.ts'
import { egret, scratch } from '../support/cli.ts'
import { client, ok } from '../support/gateway.ts'
import { freePort, recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { openFleet } from './support.ts'

const TENANTS = Number(process.env.EGRET_FLEET_SIZE ?? 1000)
const CALLERS = 4
const SAMPLE = 25
const TIMEOUT_MS = 15 * 60_000

it(`${TENANTS} tenants move while calls flow, survive a kill -9 halfway, and move back`, {
  timeout: TIMEOUT_MS,
}, async () => {
  const stateDir = scratch()('state')
  const shop = await recordingServer(() => ({}))
  let server = await startServer(stateDir, String(await freePort()))
  let isCalling = true
  onTestFinished(async () => {
    isCalling = false
    await Promise.all([server.kill(), shop.close()])
  })
  const { url } = server
  const agents = await openFleet(url, shop.url, TENANTS)

  let phase: 'forward' | 'killed' | 'resumed' | 'back' = 'forward'
  const answers: { phase: string; outcome: string; cause: unknown }[] = []
  let sent = 0
  const call = async () => {
    while (isCalling) {
      const began = phase
      const answer = await agents[sent++ % TENANTS]!.post('/v1/actions', { tool: 'shop.get_order', args: {} }).catch(
        () => undefined,
      )
      // Only the kill excuses a call, and only from getting an answer at all.
      if (answer || ![began, phase].includes('killed')) {
        const { status = 'no answer', failure, refusal, error } = answer?.body ?? {}
        answers.push({ phase, outcome: status, cause: failure ?? refusal ?? error })
      }
      await sleep(100)
    }
  }
  const calling = Promise.all(Array.from({ length: CALLERS }, call))

  const connection = ['--url', url, '--api-key', OPERATOR_KEY, '--json']
  const rollout = async (...args: string[]) => {
    const { code, out } = await egret(['templates', 'rollout', 'shop@2', '--yes', ...args, ...connection])
    return { code, ...JSON.parse(out) }
  }
  const onEach = async () =>
    JSON.parse((await egret(['templates', ...connection])).out).map(({ tenants }: any) => tenants)
  // Each tenant's history is read below. A first call opens several objects, so only some are asked for a verdict.
  const sample = agents.filter((_, at) => at % Math.ceil(TENANTS / SAMPLE) === 0)
  const exports = async () => {
    const verdicts = await pMap(sample, (agent) => ok(agent.post('/v1/actions', { tool: 'shop.export', args: {} })), {
      concurrency: 8,
    })
    return [...new Set(verdicts.map(({ status }) => status))]
  }

  // The command's own progress says when it is halfway.
  const interrupted = rollout()
  const progress = (console.error as any).mock.calls
  while (progress.length < TENANTS / 2) await sleep(2)
  phase = 'killed'
  await server.kill()
  const first = await interrupted
  expect(first.code).toBe(1)
  // The kernel frees the port a moment after the launcher has gone.
  await sleep(300)
  server = await startServer(stateDir, new URL(url).port)
  phase = 'resumed'
  const [left, arrived] = await onEach()
  expect(arrived).toBeGreaterThanOrEqual(first.tenants.length)
  expect([left > 0, left + arrived]).toEqual([true, TENANTS])

  const second = await rollout()
  expect([second.code, second.tenants.length, await onEach()]).toEqual([0, left, [0, TENANTS]])
  expect(await exports()).toEqual(['denied'])
  phase = 'back'
  expect([(await rollout('--back')).code, await onEach()]).toEqual([0, [TENANTS, 0]])
  isCalling = false
  await calling
  expect(await exports()).toEqual(['executed'])

  expect(answers.filter(({ outcome }) => outcome !== 'executed')).toEqual([])
  expect(answers.map((answer) => answer.phase)).toEqual(expect.arrayContaining(['forward', 'resumed', 'back']))
  const operator = client(url, OPERATOR_KEY)
  const historyOf = async (at: number) =>
    (await ok(operator.get(`/t/tenant-${at}/v1/config/history`))).data.map(({ moved_to }: any) => moved_to).join()
  expect(new Set(await pMap(agents.keys(), historyOf, { concurrency: 8 }))).toEqual(new Set(['shop@1,shop@2,']))
  console.log(`Killed with ${arrived} of ${TENANTS} moved. All ${answers.length} calls that were answered ran.`)
})
