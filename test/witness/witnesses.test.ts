import { describe, expect, it } from 'vitest'
import { egressFaults } from '../../src/core/config/references.ts'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../src/core/duration.ts'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { egret, scratch } from '../support/cli.ts'
import { KEYS } from '../support/scripted-log.ts'
import { cosigner, TestWitness } from '../support/witness.ts'
import { WitnessedLog } from './support.ts'

async function scene(count = 1) {
  const witnesses = Array.from({ length: count }, (_, at) => new TestWitness(`w${at}.example`))
  const log = new WitnessedLog(...witnesses)
  log.call()
  await log.round()
  const verify = async (request = {}, quorum?: number) =>
    verifyBundle(await log.bundle(request), { keys: KEYS, witnesses: witnesses.map(({ key }) => key), quorum })
  return { log, witnesses, witness: witnesses[0]!, verify }
}

const failureOf = (log: WitnessedLog, witness: TestWitness) => log.state?.witnesses[witness.key]?.failure?.code
const codesOf = ({ faults }: { faults: { code: string }[] }) => [...new Set(faults.map(({ code }) => code))]

describe('rounds', () => {
  it('cost a tenant with no witnesses no row and no alarm', async () => {
    const log = new WitnessedLog()
    log.call()
    expect(await log.bundle()).not.toContain('witnessed')
    expect([log.state, log.alarm]).toEqual([undefined, undefined])
  })

  it('follow the log at most every 10 s, and rest when it does', async () => {
    const { log, witness } = await scene()
    expect(await log.checkpoint()).toContain('\n— w0.example ')
    expect(log.alarm).toBeUndefined()
    log.call()
    expect(await log.checkpoint()).not.toContain('w0.example')
    expect(await log.round()).toBeCloseTo(10 * SECOND, -2)
    expect(witness.requests).toEqual([
      [0, 200],
      [6, 200],
    ])
    expect(witness.held.size).toBe(10)
  })

  it('learn from a 409 that a lost answer was acted on', async () => {
    const { log, witness } = await scene()
    const before = log.state
    log.call()
    await log.round()
    log.state = before
    log.call()
    await log.round()
    expect(witness.requests.slice(2)).toEqual([
      [6, 409],
      [10, 200],
    ])
  })

  it('back off from a witness that is down, go on with the others, and catch it up', async () => {
    const { log, witnesses, witness, verify } = await scene(2)
    log.takeDown(witness)
    log.call()
    await log.round()
    expect([witnesses[1]!.held.size, failureOf(log, witness)]).toEqual([10, 'timeout'])
    const pauses = []
    for (let tries = 0; tries < 8; tries++) pauses.push((await log.round()) / SECOND)
    expect(pauses).toEqual([10, 20, 40, 80, 160, 320, 600, 600])
    expect((await verify({ quorum: 2 })).checkpoint?.size).toBe(6)
    log.outages.set(witness, async () => ({ status: 429, body: '', until: log.now + HOUR }))
    await log.round()
    log.outages.clear()
    expect(await log.round()).toBe(HOUR)
    expect(await verify()).toMatchObject({ undecided: [], witnessed: { size: 10, quorum: 2 } })
  })

  it('keep a cosignature for its own size while the log grows', async () => {
    const { log, witness, verify } = await scene()
    const answer = witness.answer.bind(witness)
    witness.answer = (request, now) => {
      log.call()
      return answer(request, now)
    }
    log.call()
    await log.round()
    const report = await verify()
    expect(report).toMatchObject({
      ok: true,
      witnessed: { size: 10, newer_records: 4 },
      checks: { witnesses: 'undecided' },
    })
    expect(await verify({ quorum: 1 })).toMatchObject({ scope: 'full', undecided: [], checks: { witnesses: 'passed' } })
    expect(log.alarm).toBeDefined()
  })

  it("outlast a new signing key, and a witness's new key", async () => {
    const { log, witness } = await scene()
    log.signWith(await createSigner('k2', new Uint8Array(32).fill(3)))
    witness.signers.push(cosigner('w0.example'))
    log.name(witness)
    await log.round()
    expect((await log.checkpoint()).match(/— w0\.example /g)).toHaveLength(2)
    await expect(log.bundle({ quorum: 2 })).rejects.toMatchObject({ code: 'not_cosigned' })
    witness.signers.shift()
    log.name(witness)
    await log.round()
    expect(log.state?.witnesses).toEqual({ [witness.key]: { size: 8, cosignedAt: expect.any(Number) } })
  })

  it.each([
    ['log_forked', 1],
    ['log_forked', 2],
    ['log_cut', 0],
  ])('are refused with %s for another log of %i calls', async (code, calls) => {
    const { witness } = await scene()
    const other = new WitnessedLog(witness)
    for (let call = 0; call < calls; call++) other.call()
    await other.round()
    expect([failureOf(other, witness), witness.held.size]).toEqual([code, 6])
    const report = await verifyBundle(await other.bundle(), { keys: KEYS, witnesses: [witness.key] })
    expect(codesOf(report)).toEqual(['quorum_not_met'])
  })

  it.each([
    ['cosignature_invalid', 200, '<html>'],
    ['cosignature_invalid', 200, cosigner('w0.example').cosign('other\n\n', 0)],
    ['log_key_unknown', 403, ''],
    ['log_unknown', 404, ''],
    ['http_409', 409, '1\n'],
    ['http_409', 409, '-1\n'],
  ])('keep nothing on %s (%i)', async (code, status, body) => {
    const { log, witness } = await scene()
    log.outages.set(witness, async () => ({ status, body, until: null }))
    log.call()
    await log.round()
    expect([failureOf(log, witness), log.state?.heads.map(({ size }) => size)]).toEqual([code, [6]])
  })

  it('stop when the witnesses are removed, and their cosignatures stay', async () => {
    const { log, verify } = await scene()
    log.name()
    await log.round()
    log.call()
    expect((await verify()).witnessed?.size).toBe(6)
    expect(log.alarm).toBeUndefined()
  })
})

describe('the verifier', () => {
  it('takes a quorum, in every scope', async () => {
    const { log, witness, verify } = await scene(3)
    log.takeDown(witness)
    const { name } = log.call()
    await log.round()
    for (const request of [{}, { from: 7 }, { chain: name }]) {
      expect(await verify(request, 2)).toMatchObject({ checks: { witnesses: 'passed' }, witnessed: { size: 10 } })
      expect(await verify(request)).toMatchObject({ checks: { witnesses: 'undecided' }, witnessed: { size: 6 } })
    }
  })

  it("bounds back-dating by each day's cosignatures", async () => {
    const { log, verify } = await scene()
    for (let day = 0; day < 5; day++) {
      log.now += DAY
      log.call()
      await log.round()
    }
    expect((await verify()).witnessed?.max_delay_seconds).toBeLessThanOrEqual(1)
    log.call()
    log.now += 3 * HOUR
    await log.round()
    expect((await verify()).witnessed?.max_delay_seconds).toBeCloseTo(3 * 3600, -1)
  })

  it('refuses a record that is dated after its cosignature', async () => {
    const { log, verify } = await scene()
    log.now += HOUR
    log.call()
    log.now -= 10 * MINUTE
    await log.round()
    expect(codesOf(await verify())).toEqual(['dated_after_cosignature'])
  })

  it("refuses a gateway that shows another log's cosignatures, or changes their time", async () => {
    const { log, witness, verify } = await scene()
    const other = new WitnessedLog()
    for (let call = 0; call < 2; call++) other.call()
    other.state = log.state
    const forked = await verifyBundle(await other.bundle(), { keys: KEYS, witnesses: [witness.key] })
    expect(codesOf(forked)).toEqual(['log_forked', 'quorum_not_met'])
    const { lines } = log.state!.heads[0]!
    const signature = Buffer.from(lines[witness.key]!.split(' ')[2]!, 'base64')
    signature[10]! ^= 1
    lines[witness.key] = `— w0.example ${signature.toString('base64')}\n`
    expect(codesOf(await verify())).toEqual(['cosignature_invalid', 'quorum_not_met'])
  })

  it('is told of witnesses on the command line', async () => {
    const { log, witnesses } = await scene(2)
    const file = scratch()
    const list = file('witnesses', `\uFEFF# ours\r\n\r\n${witnesses.map(({ key }) => `${key} \r\n`).join('')}`)
    const verify = async (...flags: string[]) =>
      egret(['verify', file('bundle', await log.bundle()), '--keys', file('keys', KEYS), ...flags])
    expect(await verify('--witnesses', list)).toMatchObject({
      code: 0,
      out: expect.stringContaining('w1.example: 6 records at 2030'),
    })
    const stranger = ['--witnesses', list, '--witness', cosigner('other').key]
    expect((await verify(...stranger)).code).toBe(1)
    expect((await verify(...stranger, '--quorum', '2')).code).toBe(0)
    for (const [message, ...flags] of [
      ['--quorum: It must be from 1 to 2', '--witnesses', list, '--quorum', '3'],
      ['--witnesses: Expected 1 to', '--witnesses', file('empty', '')],
      ['--witnesses: Expected 1 to', '--quorum', '1'],
      ['--witnesses: Key 1 must be', '--witness', witnesses[0]!.key.replace('w0', 'w9')],
    ]) {
      expect(await verify(...flags)).toMatchObject({ code: 2, err: expect.stringContaining(message!) })
    }
    log.call()
    expect(await verify('--witnesses', list)).toMatchObject({
      code: 2,
      out: expect.stringContaining('from index 6 on'),
    })
  })
})

it('refuses a tenant file with a wrong key or URL', () => {
  const { key } = cosigner('w.example')
  const url = 'https://w.example'
  const parse = (...witnesses: object[]) => parseTenantFile({ witnesses })
  expect(() => parse({ url, key: key.slice(0, -1) })).toThrow(/witnesses\[0\]\.key/)
  expect(() => parse({ url, key }, { url, key })).toThrow(/listed twice/)
  expect(() => parse({ url: `${url}/add-checkpoint`, key })).toThrow(/submission prefix/)
  expect(egressFaults(parse({ url: 'http://w.example', key }), {})).toMatchObject([{ path: 'witnesses[0].url' }])
})
