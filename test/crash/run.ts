// npm run crash -- [kills]. Kills the real server with SIGKILL under load, restarts it, and checks the promises.
import assert from 'node:assert/strict'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { buildWorker } from '../../scripts/build-worker.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, createTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { checkPromises, type Observed } from '../support/promises.ts'
import { shopConfig } from '../support/shop-config.ts'
import { startServer } from './server.ts'

const KILLS = Number(process.argv[2] ?? 20)
const CLIENTS = 16
const MAX_JOBS = 50_000
const GIVE_UP_AT = Date.now() + (10 + KILLS) * 30_000

/** Sends a request until the server answers it, as a client that is owed an answer would. */
async function insist(by: Client, path: string, body: object, headers: Record<string, string> = {}) {
  while (Date.now() < GIVE_UP_AT) {
    const answer = await by.post(path, body, headers).catch(() => undefined)
    if (answer && answer.status < 500) return answer
    await sleep(100)
  }
  throw new Error('The server never answered.')
}

await buildWorker()
const stateDir = await mkdtemp(join(tmpdir(), 'egret-crash-'))
const upstream = await recordingServer(({ body }) => sleep(Math.random() * 30, JSON.parse(body)))
let server = await startServer(stateDir, '0')
try {
  const tenant = await createTenant(
    server.url,
    shopConfig(upstream.url, { budgets: [{ id: 'lists', match: { tool: 'shop.list_orders' }, calls: MAX_JOBS }] }),
  )
  const answers: Observed['answers'] = []
  let jobs = 0
  let isLoading = true

  const work = async () => {
    while (isLoading && jobs < MAX_JOBS) {
      const job = jobs++
      const tool = ['get_order', 'get_order', 'list_orders', 'refund', 'wipe'][job % 5]
      const call = { tool: `shop.${tool}`, args: { job }, session: `session-${job % 7}` }
      for (let ended = false; !ended; ) {
        const { status, body: action } = await insist(tenant.agent, '/v1/actions', call, {
          'idempotency-key': `job-${job}`,
        })
        assert.equal(status, 200, JSON.stringify(action))
        answers.push({ job, action })
        ended = action.ended_at !== undefined
        if (action.status === 'pending_approval')
          await insist(tenant.approver, `/v1/actions/${action.id}/answer`, { decision: 'approve' })
      }
    }
  }
  const killRepeatedly = async () => {
    for (let kill = 1; kill <= KILLS; kill++) {
      const before = answers.length
      while (answers.length < before + CLIENTS && Date.now() < GIVE_UP_AT) await sleep(20)
      await sleep(Math.random() * 1200)
      await server.kill()
      // The kernel frees the port a moment after the launcher has gone.
      await sleep(300)
      server = await startServer(stateDir, new URL(server.url).port)
      console.error(`kill ${kill}: ${jobs} calls so far`)
    }
    isLoading = false
  }
  await Promise.all([killRepeatedly(), ...Array.from({ length: CLIENTS }, work)])

  const { records } = await verifiedLog(
    tenant,
    answers.map(({ action }) => action),
  )
  const actionOf = new Map(answers.map(({ job, action }) => [job, action.id]))
  const runs = upstream.received
    .map(({ body }) => JSON.parse(body).job)
    .map((job) => ({ job, action: actionOf.get(job) }))
  checkPromises({ records, answers, runs })
  const unknown = records.filter(({ type, status }) => type === 'outcome' && status === 'unknown').length
  assert(unknown > 0, 'No kill caught a call under way, so this run shows nothing.')
  console.log(`${KILLS} kills, ${jobs} calls, ${runs.length} ran, ${unknown} recorded as unknown: every promise held.`)
} finally {
  await server.kill()
  await upstream.close()
  await rm(stateDir, { recursive: true, force: true })
}
