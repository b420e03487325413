// `egret monitor` against a gateway that holds the key and serves whatever a test writes.
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { expect, it, onTestFinished } from 'vitest'
import { createSigner, publicJwk } from '../../src/core/crypto/ed25519.ts'
import { HOUR, isoTime } from '../../src/core/duration.ts'
import { egret, egretAs, scratch } from '../support/cli.ts'
import { recordingServer } from '../support/http-server.ts'
import { KEYS, POLICY } from '../support/scripted-log.ts'
import { TestWitness } from '../support/witness.ts'
import { WitnessedLog } from './support.ts'

async function scene(...witnesses: TestWitness[]) {
  const served = { log: new WitnessedLog(...witnesses), keys: KEYS, alter: (request: any) => request, cut: 0 }
  const server = await recordingServer(async ({ path }) => {
    const { pathname, searchParams } = new URL(path, 'http://gateway.example')
    if (pathname.endsWith('jwks.json')) return served.keys
    if (pathname.endsWith('checkpoint')) return new Response(await served.log.checkpoint())
    const request = Object.fromEntries([...searchParams].map(([name, value]) => [name, Number(value)]))
    const bundle = await served.log.bundle(served.alter(request))
    return new Response(served.cut-- > 0 ? bundle.slice(0, -200) : bundle)
  })
  onTestFinished(server.close)
  const file = scratch()
  const monitor = (...flags: string[]) => egretAs(`${server.url}/t/acme`, 'key')('monitor', file('archive'), ...flags)
  const once = async (...flags: string[]) => {
    const { code, out, err } = await monitor('--once', '--json', ...flags)
    const look = out ? JSON.parse(out) : {}
    return { code, err, ...look, faults: look.faults?.map((fault: any) => fault.code) }
  }
  const parts = () => readdirSync(file('archive')).filter((name) => /^\d/.test(name))
  return { served, log: served.log, file, monitor, once, parts }
}

it('archives each new part once, as a bundle that verifies alone', async () => {
  const { log, once, parts, file } = await scene()
  log.call()
  expect(await once()).toMatchObject({ code: 0, size: 5, added: 5 })
  expect(await once()).toMatchObject({ code: 0, size: 5, added: 0 })
  log.call()
  expect(await once()).toMatchObject({ code: 0, size: 9, added: 4 })
  expect(parts().map((name) => Number.parseInt(name, 10))).toEqual([0, 5])
  expect((await egret(['verify', file(`archive/${parts()[1]}`), '--keys', file('archive/jwks.json')])).code).toBe(0)
})

it.each([
  ['log_forked', 3],
  ['log_forked', 2],
  ['log_cut', 1],
])('finds %s in another log of %i calls, keeps the evidence, and stays stopped', async (fault, calls) => {
  const { served, log, once, file, parts } = await scene()
  for (let call = 0; call < 2; call++) log.call()
  await once()
  served.log = new WitnessedLog()
  for (let call = 0; call < calls; call++) served.log.call()
  expect(await once()).toMatchObject({ code: 1, faults: [fault], file: file('archive/refused.jsonl') })
  expect(parts()).toHaveLength(1)
  served.log = log
  expect(await once()).toMatchObject({ code: 1, err: expect.stringContaining('An earlier run refused') })
  rmSync(file('archive/refused.jsonl'))
  expect((await once()).code).toBe(0)
})

it.each<[string, (log: WitnessedLog) => () => unknown]>([
  [
    'context_mismatch',
    (log) => {
      const session = log.session()
      const { history } = session
      session.run('hr.get_salary')
      return () => Object.assign(session, { history }).run('mail.send')
    },
  ],
  [
    'approval_missing',
    (log) => {
      const session = log.session().decide('pay.refund').hold().answer()
      return () => session.releaseApproved()
    },
  ],
  [
    'not_in_force',
    (log) => {
      const { policy } = log
      log.publish({ ...POLICY, rules: POLICY.rules.slice(1) })
      log.now += HOUR
      return () => Object.assign(log, { policy }).call()
    },
  ],
])('finds %s from what an earlier run archived', async (fault, begin) => {
  const { log, once } = await scene()
  const finish = begin(log)
  expect((await once()).code).toBe(0)
  finish()
  expect(await once()).toMatchObject({ code: 1, faults: [fault] })
})

it('takes a log in short parts, and refuses one that skips or stalls', async () => {
  const honest = await scene()
  honest.log.session().decide('pay.refund').hold().answer().answer().releaseApproved().end()
  honest.served.alter = (request) => ({ ...request, to: Math.min(request.from + 3, 8) })
  expect(await honest.once()).toMatchObject({ code: 0, size: 8 })
  expect(honest.parts()).toHaveLength(3)
  for (const [change, fault] of [
    [{ from: 9 }, 'part_misplaced'],
    [{ to: 5 }, 'part_misplaced'],
  ] as const) {
    const { served, log, once } = await scene()
    log.call()
    await once()
    for (let call = 0; call < 3; call++) log.call()
    served.alter = (request) => ({ ...request, ...change })
    expect((await once()).faults).toContain(fault)
  }
})

it('reports a finding once, after it has had time to be explained', async () => {
  const { log, once } = await scene()
  const lose = () => log.session().decide('crm.get_note').release().end({ status: 'unknown', outcome: 'ABANDONED' })
  const [lost, explained] = [lose(), lose()]
  expect((await once()).code).toBe(0)
  explained.amend('EXECUTED')
  log.now += HOUR
  expect(await once()).toMatchObject({ code: 1, findings: [{ code: 'outcome_unknown', action: lost.decision.action }] })
  expect(await once()).toMatchObject({ code: 0, findings: [] })
})

it('loses nothing to a broken download, and finds a changed archive', async () => {
  const { served, log, once, file, parts } = await scene()
  log.call()
  served.cut = 1
  expect(await once()).toMatchObject({ code: 2, err: expect.stringContaining('broke off') })
  expect(readdirSync(file('archive'))).toEqual([])
  const left = file('archive/incoming-0123abcd.0123abcd.partial', '{"type":')
  utimesSync(left, 0, 0)
  expect(await once()).toMatchObject({ code: 0, size: 5 })
  expect(existsSync(left)).toBe(false)
  const part = file(`archive/${parts()[0]}`)
  writeFileSync(part, readFileSync(part, 'utf8').replace('"agent":"bot"', '"agent":"bob"'))
  expect(await once()).toMatchObject({ code: 1, file: part })
})

it('follows a new signing key, unless the keys are its own', async () => {
  const { served, log, once, file } = await scene()
  const pinned = ['--keys', file('keys', KEYS)]
  await once(...pinned)
  const signer = await createSigner('k2', new Uint8Array(32).fill(3))
  const at = isoTime(log.now)
  served.keys = {
    ...KEYS,
    keys: [
      { ...publicJwk('k2', signer.publicKey), created_at: at },
      { ...KEYS.keys[0]!, revoked_at: at },
    ],
  }
  log.signWith(signer)
  log.call()
  expect(await once(...pinned)).toMatchObject({ code: 1, faults: ['key_unknown', 'key_unknown'] })
  expect(await once()).toMatchObject({ code: 0, size: 5 })
  expect((await once('--keys', file('keys', served.keys))).code).toBe(0)
})

it('waits for witnesses only so long', async () => {
  const witness = new TestWitness('w.example')
  const { log, once, file, parts } = await scene(witness)
  const flags = ['--witness', witness.key]
  expect(await once(...flags)).toMatchObject({ code: 0, size: 2, cosigned_size: 0 })
  utimesSync(file(`archive/${parts()[0]}`), 0, 0)
  expect(await once(...flags)).toMatchObject({ code: 1, not_cosigned_since: isoTime(0) })
  await log.round()
  expect(await once(...flags)).toMatchObject({ code: 0, cosigned_size: 2 })
})

it('goes on through a failure until the log gives it a reason to stop', async () => {
  const { served, log, monitor } = await scene()
  const { action } = log.session().decide('files.delete').refuse().amend('EXECUTED').decision
  served.cut = 1
  const { code, out, err } = await monitor('--interval', '1s')
  expect([code, err, out]).toEqual([
    1,
    expect.stringContaining('Still trying'),
    expect.stringContaining(`${action} [executed_against_verdict]`),
  ])
})
