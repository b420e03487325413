// A journal over memory, with a clock that the test moves and a consumer that the test plays.
import { expect, test } from 'vitest'
import { deliverToLog } from '../../src/delivery/log.ts'
import { Journal } from '../../src/gate/journal/journal.ts'
import type { OutboxMessage } from '../../src/gate/journal/message.ts'
import type { Backlog } from '../../src/gate/journal/outbox.ts'
import type { DetailedCommit } from '../../src/gate/journal/store.ts'

function chain() {
  const commits: DetailedCommit[] = []
  const states = new Map<string, any>()
  const from = (at: number, limit: number) =>
    commits.filter((one) => one.position + one.bodies.length > at).slice(0, limit)
  const timers = new Set<{ at: number; run(): void }>()
  const it = {
    now: 1e12,
    alarm: undefined as number | undefined,
    writes: 0,
    sent: [] as OutboxMessage<any>[],
    reports: [] as Backlog[],
    journal: undefined as unknown as Journal,
    restart() {
      timers.clear()
      const inherited = it.alarm
      const store: any = {
        transaction: (work: () => void) => work(),
        getState: (name: string) => states.get(name),
        putState(name: string, value: unknown) {
          it.writes++
          states.set(name, value)
        },
        insert: (commit: DetailedCommit) => commits.push(commit),
        last: () => commits.at(-1),
        commits: from,
      }
      const clock = {
        now: () => it.now,
        after(ms: number, run: () => void) {
          const timer = { at: it.now + ms, run }
          timers.add(timer)
          return () => void timers.delete(timer)
        },
        setAlarm(at: number) {
          it.writes++
          it.alarm = at
        },
        inheritedAlarm: () => (it.alarm === inherited ? inherited : undefined),
      }
      const sender = {
        send: async (message: OutboxMessage) => void it.sent.push(message),
        reportBacklog: (_: unknown, backlog: Backlog) => it.reports.push(backlog),
      }
      const owner = { nextDue: () => it.now + 1e9, forget() {} }
      it.journal = new Journal({ tenant: 't', chain: 'c' }, { store, clock, sender }, owner)
    },
    call(notices: object = {}) {
      const drafts: any = [{ entry: { type: 'decision' } }, { entry: { type: 'outcome' } }]
      it.journal.transaction(() => it.journal.append(drafts, { log: [commits.length], ...notices }))
    },
    /** Moves the clock on in steps of 100 ms, and takes what was sent. */
    async pass(ms: number) {
      for (let left = ms; left >= 0; left -= 100) {
        for (const timer of timers) if (timer.at <= it.now && timers.delete(timer)) timer.run()
        if (it.alarm !== undefined && it.alarm <= it.now) {
          it.alarm = undefined
          await it.journal.onAlarm(() => undefined)
        }
        await null
        if (left > 0) it.now += 100
      }
      return it.sent.splice(0)
    },
    confirm(messages: OutboxMessage[], more: object = {}) {
      for (const { destination, from, to } of messages) it.journal.confirm({ destination, from, to, ...more })
    },
  }
  it.restart()
  return it
}

const sentTo = (destination: string, messages: OutboxMessage<any>[]) =>
  messages.filter((message) => message.destination === destination)

test('a failing index does not hold up the log, and is sent every entry until it has them', async () => {
  const session = chain()
  const ports = {
    append: async (_: string, ranges: any[]) =>
      ranges.map(({ chain, from, records }) => ({ chain, next: from + records.length })),
    follow: () => Promise.reject(new Error('down')),
    confirm: async (_: unknown, confirmation: any) => session.journal.confirm(confirmation),
  }
  for (let calls = 0; calls < 2; calls++) {
    session.call()
    await deliverToLog(ports, 't', sentTo('log', await session.pass(500)))
  }
  await session.pass(10_000)
  session.restart()
  const resent = await session.pass(60_000)
  expect(sentTo('log', resent)).toEqual([])
  expect(resent.at(-1)).toMatchObject({ destination: 'index', records: [], notices: [{ notice: 0 }, { notice: 1 }] })
  expect(session.journal.oldestUndelivered).toBe(0)
  session.confirm(resent.slice(-1))
  expect(await session.pass(60_000)).toEqual([])
  expect(session.journal.oldestUndelivered).toBe(4)
})

test('lag is withdrawn when an overdue event is taken, though a fresh one follows it', async () => {
  const session = chain()
  session.call({ hook: ['old'] })
  const overdue = sentTo('hook', await session.pass(62_000)).slice(-1)
  const lastReport = () => session.reports.findLast(({ destination }) => destination === 'hook')
  expect(lastReport()?.since).toBe(1e12)
  session.call({ hook: ['fresh'] })
  session.confirm(overdue)
  session.confirm(sentTo('hook', await session.pass(500)))
  expect(lastReport()?.since).toBe(null)
})

test('a destination is sent nothing before the time that it asked for', async () => {
  const session = chain()
  session.call({ hook: ['event'] })
  session.confirm(sentTo('hook', await session.pass(500)), { to: 0, failed: true, retryAt: session.now + 120_000 })
  expect(sentTo('hook', await session.pass(119_000))).toEqual([])
  expect(sentTo('hook', await session.pass(2000))).toHaveLength(1)
})

test('a burst shares one message, and a call on its own is sent as it ends', async () => {
  const session = chain()
  session.call()
  expect(await session.pass(100)).toEqual([])
  session.call()
  const burst = await session.pass(2000)
  expect(burst).toMatchObject([{ from: 0, to: 4 }])
  session.confirm(burst)
  session.call()
  expect(await session.pass(0)).toMatchObject([{ from: 4, to: 6 }])
})

test('calls 15 s apart cost one position and half an alarm each, and a lost message is sent again in 30 s', async () => {
  const session = chain()
  const callAndSleep = async () => {
    session.call()
    const sent = await session.pass(1000)
    session.confirm(sent)
    sent.push(...(await session.pass(10_000)))
    session.restart()
    expect([...sent, ...(await session.pass(4100))]).toHaveLength(1)
  }
  for (let calls = 0; calls < 2; calls++) await callAndSleep()
  session.writes = 0
  for (let calls = 0; calls < 10; calls++) await callAndSleep()
  expect(session.writes).toBeLessThanOrEqual(15)
  expect(session.reports).toEqual([])

  session.call()
  const lost = await session.pass(1000)
  session.restart()
  expect((await session.pass(29_000))[0]).toEqual(lost[0])
})
