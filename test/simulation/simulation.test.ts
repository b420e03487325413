import { expect, test } from 'vitest'
import { FINAL_STATUSES } from '../../src/core/evidence/record.ts'
import type { GatePorts } from '../../src/gate/ports.ts'
import { simulate } from './simulate.ts'
import type { Sabotage } from './system.ts'

test('150 seeds of faults break no promise', { timeout: 240_000 }, async () => {
  const faults = new Set<string>()
  const statuses = new Set<string>()
  for (let seed = 1; seed <= 150; seed++) {
    const run = await simulate(seed)
    for (const name of run.faults.keys()) faults.add(name)
    for (const { status } of run.outcomes) statuses.add(status)
  }
  expect([...statuses].sort()).toEqual([...FINAL_STATUSES].sort())
  for (const step of [
    'write',
    'log write',
    'send',
    'append',
    'confirm',
    'upstream',
    'reserve',
    'refund',
    'webhook',
    'request',
  ]) {
    expect(faults).toContain(`${step} lost`)
    expect(faults).toContain(`${step} done but reported failed`)
  }
  for (const fault of ['restart', 'message vanished', 'message repeated', 'message overtaken'])
    expect(faults).toContain(fault)
})

test('a seed replays the same run', async () => {
  const [first, second] = [await simulate(77), await simulate(77)]
  const story = ({ outcomes }: typeof first) => outcomes.map(({ action, status, at }) => [action, status, at])
  expect([story(second), second.faults]).toEqual([story(first), first.faults])
})

const withStore = (ports: GatePorts, changes: object): GatePorts => ({
  ...ports,
  store: Object.assign(ports.store, changes),
})

const BUGS: [bug: string, caughtAs: RegExp, sabotage: Sabotage][] = [
  [
    'an upstream call is retried',
    /ran twice/,
    ({ upstreams, ...ports }) => ({
      ...ports,
      upstreams: {
        ...upstreams,
        call: (tenant, call) => upstreams.call(tenant, call).catch(() => upstreams.call(tenant, call)),
      },
    }),
  ],
  [
    'idempotency keys are forgotten',
    /ran twice|two actions/,
    (ports) => withStore(ports, { actionByKey: () => undefined }),
  ],
  [
    'a standing session forgets after half an hour',
    /waiting turned a hold into an allow|late approval passed/,
    (ports) => ({
      ...ports,
      async tenant() {
        const { config, ...tenant } = await ports.tenant()
        return { ...tenant, config: { ...config, retention: { ...config.retention, context: '30m' } } }
      },
    }),
  ],
  [
    'sessions are never linked to their principals',
    /an erasure missed a session/,
    ({ index, ...ports }) => ({ ...ports, index: { ...index, linkPrincipal: async () => ({ erased: false }) } }),
  ],
  [
    'the alarm is never set',
    /not in the log|exactly once|without a release/,
    (ports) => ({ ...ports, clock: { ...ports.clock, setAlarm() {} } }),
  ],
  [
    'a failed commit is taken for done',
    /before its release was stored|not in the log|without a release|exactly once/,
    (ports) => {
      const commit = ports.store.transaction.bind(ports.store)
      const transaction = (work: () => void) => {
        try {
          commit(work)
        } catch {}
      }
      return withStore(ports, { transaction })
    },
  ],
]

test.each(BUGS)('it notices when %s', async (_bug, caughtAs, sabotage) => {
  for (let seed = 1; seed <= 100; seed++) {
    const failure = await simulate(seed, sabotage).then(() => '', String)
    if (caughtAs.test(failure)) return
  }
  expect.unreachable('100 seeds passed with the bug in place')
})
