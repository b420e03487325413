import assert from 'node:assert/strict'
import { canonicalize } from '../../src/core/crypto/jcs.ts'
import { DAY, HOUR, MINUTE } from '../../src/core/duration.ts'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { exportBundle } from '../../src/ledger/export.ts'
import { recordsOf } from '../support/evidence.ts'
import { checkPromises } from '../support/promises.ts'
import { type Sabotage, System } from './system.ts'
import { BUDGET, KEYS, TENANT } from './tenant.ts'
import { Users } from './users.ts'
import { waitOutHolds } from './waiting.ts'
import { World } from './world.ts'

/** Runs one seed: a storm of faults, then calm, then the checks. Returns what happened, for counting. */
export async function simulate(seed: number, sabotage?: Sabotage) {
  const world = new World(seed)
  const system = new System(world, sabotage)
  const users = new Users(world, system)
  try {
    await system.publishPolicy()
    world.faultRate = world.pick([0.02, 0.08, 0.2])
    users.start()
    const waits = seed % 4 === 0
    if (waits) waitOutHolds(world, users).catch(system.note)
    await world.runUntil(world.now + (waits ? 4 * DAY : 2 * MINUTE))
    world.faultRate = 0
    // From here nobody asks anything. Only the objects' own alarms can finish the work.
    for (const host of system.sessions.values()) if (world.chance(0.5)) host.restart()
    await world.runUntil(world.now + HOUR)
    assert.deepEqual(system.surprises, [])
    const records = await checkLog(world, system, users)
    if (seed % 5 === 0) {
      await world.runUntil(world.now + 5 * DAY)
      checkPurged(system)
    }
    assert.deepEqual(system.surprises, [])
    return { faults: world.faults, outcomes: records.filter(({ type }) => type === 'outcome') }
  } catch (error) {
    throw new Error(`Seed ${seed}: ${(error as Error).message}`, { cause: error })
  } finally {
    for (const { disk } of [...system.sessions.values(), system.meter, system.index, system.ledger]) disk.db.close()
  }
}

async function checkLog(world: World, system: System, users: Users) {
  const documents = [TENANT.policy, TENANT.catalogue]
  const lines = await exportBundle({
    tenant: TENANT.id,
    ledger: Object.assign(system.settledLedger(), { catchUp: async () => 1, details: async () => [] }),
    signer: TENANT.signer,
    now: () => world.now,
    document: async (hash) => canonicalize(documents.find((document) => document.hash === hash)?.document),
  })
  const bundle = (await Array.fromAsync(lines)).join('')
  const records = recordsOf(bundle)
  const { answers, authorised } = users
  const actionOf = (job: number) => answers.find((answer) => answer.job === job)!.action.id
  const local = [...authorised].flatMap(([job, workers]) => [...workers].map(() => ({ job, action: actionOf(job) })))
  assert.deepEqual(
    system.runs.filter(({ wasReleased }) => !wasReleased),
    [],
    'a tool ran before its release was stored',
  )
  checkPromises({ records, answers, runs: [...system.runs, ...local] })

  const receipts = [...new Map(answers.map(({ action }) => [action.id, action.receipt])).values()]
  const { faults, undecided } = await verifyBundle(bundle, { keys: KEYS, receipts })
  assert.deepEqual([...faults, ...undecided], [], 'the bundle does not verify')
  checkFollowers(system, records)
  checkErasure(system, users, records)
  return records
}

/** The meter, the index and the webhook agree with the log. */
function checkFollowers({ meter, index, endingsHooked }: System, records: any[]) {
  const outcomes = records.filter(({ type }) => type === 'outcome')
  const refused = new Set(outcomes.filter(({ refusal }) => refusal).map(({ action }) => action))
  const charged = records.filter(({ type, budgets, action }) => type === 'release' && budgets && !refused.has(action))
  const rows = ({ disk }: { disk: any }, sql: string): any[] => (disk.get('schema_version') ? disk.query(sql) : [])
  assert(charged.length <= BUDGET, 'the budget was exceeded')
  assert.equal(rows(meter, 'SELECT used FROM counters')[0]?.used ?? 0, charged.length, 'the meter is not exact')
  const ended = outcomes.map(({ action, status }) => `${action} ${status}`).sort()
  const indexed = rows(index, 'SELECT id, status FROM actions').map(({ id, status }) => `${id} ${status}`)
  assert.deepEqual(indexed.sort(), ended, 'the index differs from the log')
  assert.deepEqual([...endingsHooked].sort(), outcomes.map(({ action }) => action).sort(), 'a webhook was lost')
}

/** An erasure reaches every session that was the principal's when it was asked for, linked or not. */
function checkErasure({ sessions }: System, { erasedAt = 0 }: Users, records: any[]) {
  for (const { chain, type, stated, at } of records) {
    if (type !== 'open' || !stated.includes('principal') || Date.parse(at) > erasedAt) continue
    assert.equal(sessions.get(chain)?.disk.get('session').personal, undefined, 'an erasure missed a session')
  }
}

/** Past retention only a tombstone is left, and nothing wakes for it. */
function checkPurged({ sessions }: System) {
  for (const { disk } of sessions.values()) {
    if (!disk.get('session')) continue
    const rows = disk.query(`SELECT details, sealed, context, action ->> '$.personal' AS personal FROM commits`)
    assert.deepEqual(
      rows.map((row) => Object.values(row)),
      [[null, null, null, null]],
      'a session was not purged',
    )
    assert.equal(disk.get('session').personal, undefined)
    assert.equal(disk.get('alarm'), undefined, 'a purged session still wakes')
  }
}
