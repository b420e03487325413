// The Activity and Ledger objects' SQL, on workerd's own SQLite and R2.
import { runInDurableObject } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { expect, test } from 'vitest'
import { DAY, isoTime } from '../../src/core/duration.ts'
import { actionId } from '../../src/core/ids.ts'
import { ACTIVITY_MIGRATIONS } from '../../src/platform/activity/schema.ts'
import { logBucket, SqlLedgerStore } from '../../src/platform/ledger-storage.ts'
import { migrate } from '../../src/platform/sql.ts'
import { SqlActivity } from '../../src/platform/sql-activity.ts'
import { SqlMeter } from '../../src/platform/sql-meter.ts'

const START = Date.UTC(2030, 0)
const locatorOf = (n: number) => String(n % 3).repeat(24)
const timeOf = (n: number) => isoTime(START + Math.floor(n / 2) * 1000)
const numbers = (count: number) => Array.from({ length: count }, (_, n) => n)

const entry = (n: number, more: object = {}): any => ({
  id: actionId({ locator: locatorOf(n), position: n }),
  created_at: timeOf(n),
  version: 2,
  status: 'executed',
  verdict: 'ALLOW',
  effect: 'enforced',
  rule: 'default',
  tool: `tool "${n % 5}" é`,
  agent: 'bot',
  ...more,
})
const held = (n: number, more: object = {}) => entry(n, { status: 'pending_approval', version: 1, ...more })
const newestFirst = (entries: any[]) =>
  entries
    .map(({ version: _, ...summary }) => summary)
    .sort((a, b) => (a.created_at + a.id < b.created_at + b.id ? 1 : -1))

const withStorage = (use: (storage: any) => unknown) =>
  runInDurableObject((env as any).ACTIVITY.getByName(crypto.randomUUID()), (_, state: any) => use(state.storage))

function listAll(activity: SqlActivity, filter = {}) {
  const found: any[] = []
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = activity.list(filter, 77, cursor)
    found.push(...page.data)
    cursor = page.next_cursor
  }
  return found
}

function rowsWrittenBy(storage: any, work: () => void) {
  const changes = () => storage.sql.exec('SELECT total_changes() AS count').one().count
  const before = changes()
  work()
  return changes() - before
}

test('search finds what was noted, whatever the order and repeats, and a batch writes one row', () =>
  withStorage((storage) => {
    const activity = new SqlActivity(storage)
    const all = numbers(900).map((n) => entry(n))
    const shuffled = numbers(900).map((n) => (n * 389) % 900)
    for (let at = 0; at < 900; at += 60) {
      activity.note(shuffled.slice(at, at + 90).map((n) => held(n)))
      activity.note(shuffled.slice(at, at + 60).map((n) => all[n]))
    }
    activity.note(shuffled.map((n) => held(n)))
    expect(listAll(activity)).toEqual(newestFirst(all))
    expect(listAll(activity, { status: 'pending_approval' })).toEqual([])
    const filter = { tool: all[1].tool, locator: locatorOf(1), since: timeOf(226), until: timeOf(646) }
    const wanted = all.filter((_, n) => n % 15 === 1 && n >= 226 && n < 646)
    expect(listAll(activity, filter)).toEqual(newestFirst(wanted))
    expect(activity.countVerdicts(filter, DAY)).toEqual([
      { bucket: START, verdict: 'ALLOW', effect: 'enforced', count: wanted.length },
    ])
    const rows = numbers(10).map((batch) =>
      rowsWrittenBy(storage, () => activity.note(numbers(10).map((n) => entry(900 + 10 * batch + n)))),
    )
    expect(rows.reduce((sum, count) => sum + count)).toBeLessThanOrEqual(11)
  }))

test('the index stays within its bound between trims, and no trim drops a pending approval', () =>
  withStorage((storage) => {
    const activity = new SqlActivity(storage, 500)
    activity.note([held(0)])
    for (let at = 1; at < 2000; at += 50) activity.note(numbers(50).map((n) => entry(at + n)))
    expect(listAll(activity).length).toBeGreaterThanOrEqual(500)
    expect(listAll(activity).length).toBeLessThan(800)
    expect(activity.trim(timeOf(1750), START)).toBe('trimmed')
    expect(listAll(activity)).toEqual(newestFirst(numbers(251).map((n) => entry(1750 + n))))
    expect(activity.trim(timeOf(9000), START)).toBe('trimmed')
    expect(listAll(activity, { status: 'pending_approval' })).toEqual(newestFirst([held(0)]))
    activity.note([entry(0)])
    expect(activity.trim(timeOf(9000), START)).toBe('empty')
  }))

test('a long trim goes in steps', () =>
  withStorage((storage) => {
    const activity = new SqlActivity(storage)
    activity.note(numbers(10_300).map((n) => entry(n)))
    expect([activity.trim('2031', START), activity.trim('2031', START)]).toEqual(['unfinished', 'empty'])
  }))

test('the approval queue is counted, and pages soonest first', () =>
  withStorage((storage) => {
    const activity = new SqlActivity(storage)
    const waiting = [90, 30, 60].map((due, n) => held(n, { expires_at: timeOf(due) }))
    activity.note([...waiting, entry(3)])
    const first = activity.approvalQueue({}, 2)
    expect(first).toMatchObject({ count: 3, data: [{ expires_at: timeOf(30) }, { expires_at: timeOf(60) }] })
    expect(activity.approvalQueue({}, 2, first.next_cursor!)).toMatchObject({ data: [{ id: waiting[0].id }] })
  }))

test("release 1's index opens whole", () =>
  withStorage((storage) => {
    migrate(storage, ACTIVITY_MIGRATIONS.slice(0, 1))
    const all = numbers(450).map((n) => (n === 7 ? held(n) : entry(n)))
    for (const [n, { created_at, id, agent, tool, verdict, effect, rule, status, version }] of all.entries()) {
      const row = [created_at, id, locatorOf(n), agent, tool, verdict, effect, rule, status, version]
      storage.sql.exec(`INSERT INTO actions VALUES (${row.map(() => '?')})`, ...row)
    }
    storage.sql.exec('INSERT INTO principals VALUES (?, ?, ?)', 'ann', locatorOf(0), all[300].id)
    const activity = new SqlActivity(storage)
    expect(listAll(activity)).toEqual(newestFirst(all))
    expect(listAll(activity, { principalKey: 'ann' })).toHaveLength(50)
    expect(activity.approvalQueue({}, 9).data).toMatchObject([{ id: all[7].id, expires_at: null }])
    activity.note([entry(7)])
    expect(listAll(activity)).toEqual(newestFirst(numbers(450).map((n) => entry(n))))
    expect(activity.approvalQueue({}, 9).count).toBe(0)
  }))

test('a session that links after an erasure which it should have met is told so', () =>
  withStorage((storage) => {
    const activity = new SqlActivity(storage)
    activity.beginErasure('ann', START, 9)
    const isErased = (principal: string, at: number) => activity.linkPrincipal(principal, locatorOf(0), 0, at).erased
    expect([isErased('ann', START), isErased('ann', START + 1), isErased('bob', START)]).toEqual([true, false, false])
    expect([activity.trim('', START + DAY), activity.trim('', START + 31 * DAY)]).toEqual(['trimmed', 'empty'])
  }))

test("a ledger finds every chain's newest state, in a row of its own or among the recent", () =>
  withStorage((storage) => {
    const store = new SqlLedgerStore(storage)
    const names = numbers(300).map((n) => `c${String(n).padStart(3, '0')}`)
    const put = (some: string[], next: number) => {
      const state = { next, hash: null, trail: { visits: 0, marks: [] } }
      store.putArchived({ size: 0, reducer: new Uint8Array() }, new Map(some.map((name) => [name, state])), [])
    }
    put(names, 1)
    put(names.slice(0, 10), 2)
    expect(rowsWrittenBy(storage, () => put(names.slice(0, 10), 3))).toBeLessThanOrEqual(2)
    for (const reader of [store, new SqlLedgerStore(storage)]) {
      expect(names.map((name) => reader.chain(name)?.next)).toEqual(names.map((_, n) => (n < 10 ? 3 : 1)))
      expect(reader.chainsAfter('c004', 200)).toEqual(names.slice(5, 205))
    }
    store.wipe()
    expect(store.chainsAfter('', 9)).toEqual([])
  }))

test('an entry bundle is stored compressed, and one that release 1 stored still opens', async () => {
  const { LOG } = env as any
  const bucket = logBucket({ LOG } as any, 'ten_1')
  const bytes = new TextEncoder().encode('{"type":"decision"}'.repeat(100))
  await LOG.put('ten_1/tile/entries/000', bytes)
  await bucket.put('tile/entries/001', bytes)
  expect([await bucket.get('tile/entries/000'), await bucket.get('tile/entries/001')]).toEqual([bytes, bytes])
  expect((await LOG.head('ten_1/tile/entries/001')).size).toBeLessThan(bytes.length / 4)
})

test('when each rule last matched costs a call no row, and outlasts the actions', () =>
  withStorage((storage) => {
    const activity = new SqlActivity(storage)
    activity.note([entry(0, { matched: ['old'] })])
    expect(rowsWrittenBy(storage, () => activity.note([entry(4, { rule: 'new', matched: ['default'] })]))).toBe(1)
    const rules = { old: timeOf(0), new: timeOf(4), default: timeOf(4) }
    expect(Object.fromEntries(activity.usage().rules)).toEqual(rules)
    activity.trim(timeOf(100), START)
    activity.note([entry(2, { rule: 'late' })])
    expect(Object.fromEntries(activity.usage().rules)).toEqual({ ...rules, late: timeOf(2) })
  }))

test("lists a budget's use however many holders another has", () =>
  runInDurableObject((env as any).METER.getByName(crypto.randomUUID()), (_, state: any) => {
    const meter = new SqlMeter(state.storage, Date.now)
    meter.reserve('first', [{ budget: 'reads', holder: 'tenant', unit: 'calls', quantity: 5, limit: 5 }])
    for (const n of numbers(1005)) {
      meter.reserve(`${n}`, [{ budget: 'pay', holder: `session:${n}`, unit: 'EUR', quantity: 100 + n, limit: 9000 }])
    }
    const budgets: any[] = [
      { id: 'reads', per: 'tenant', calls: 5 },
      { id: 'pay', per: 'session', amount: 9000 },
    ]
    expect(meter.heaviest(budgets, 2).map(({ holder, used }) => `${holder} ${used}`)).toEqual([
      'tenant 5',
      'session:1004 1104',
      'session:1003 1103',
    ])
    expect(
      meter.heaviest(
        [
          { ...budgets[0], per: 'agent' },
          { id: 'pay', per: 'session', calls: 9 },
        ],
        2,
      ),
    ).toEqual([])
  }))
