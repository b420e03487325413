import { base64urlnopad } from '@scure/base'
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { hashBytes, hashText } from '../../src/core/crypto/hash.ts'
import { canonicalize } from '../../src/core/crypto/jcs.ts'
import { genesisHash } from '../../src/deedglass/deed.ts'
import { deedLines, parseDeedKeys, verifyDeed, verifyDeeds } from '../../src/deedglass/index.ts'
import { chainOf, idOf, key, keySet, NOON, sealed } from '../support/deeds.ts'

const keys = await parseDeedKeys(keySet(key()))
const deed = await sealed()
const text = canonicalize(deed)
const said = (report: any) => (report.valid ? 'valid' : [report.code, report.field].filter(Boolean).join(' '))
const check = async (input: any, set = keys, options = {}) => said(await verifyDeed(await input, set, options))
const admin = { event: idOf('adm'), action: 'agent.stopped', actor: { type: 'user', id: 'u1' }, target: null }
const asAdmin = (reason: string) => (b: any) => {
  for (const name of ['on_behalf_of', 'action', 'policy', 'approval', 'execution', 'witness', 'cost']) b[name] = null
  Object.assign(b, { kind: 'admin', admin: { ...admin, reason, data_digest: null } })
}

describe('one deed', () => {
  it('passes as bytes, text or an object, and reformatted unless strict', async () => {
    const pretty = JSON.stringify(deed, null, 2)
    for (const input of [Buffer.from(text), text, deed, pretty]) expect(await check(input)).toBe('valid')
    expect(await check(text, keys, { strict: true })).toBe('valid')
    expect(await check(pretty, keys, { strict: true })).toBe('non_canonical')
    expect(await check(sealed(asAdmin('two\nlines')))).toBe('valid')
  })

  it.each<[string, string | Buffer]>([
    ['a byte order mark', Buffer.from(`\uFEFF${text}`)],
    ['bad UTF-8', Buffer.from(text, 'latin1')],
    ['a name repeated through an escape', text.replace('"v":1', '"v":1,"\\u0076":1')],
    ['a fraction', text.replace('"seq":1', '"seq":1.0')],
    ['an exponent', text.replace('"seq":1', '"seq":1e0')],
    ['a sign', text.replace('"latency_ms":0', '"latency_ms":-0')],
    ['a leading zero', text.replace('"seq":1', '"seq":01')],
    ['an unsafe integer', text.replace('"amount":5', '"amount":9007199254740992')],
    ['half a surrogate pair', text.replace('crm.get', '\\ud800')],
    ['17 levels', text.replace('"admin":null', `"admin":${'['.repeat(15)}${']'.repeat(15)}`)],
    ['trailing content', `${text}{}`],
    ['an array', `[${text}]`],
    ['over 64 KiB', text + ' '.repeat(65_536)],
  ])('is malformed with %s', async (_name, input) => {
    expect(await verifyDeed(input, keys)).toMatchObject({ code: 'malformed', seq: null })
  })

  it.each<[string, (body: any) => unknown]>([
    ['a', (b) => Object.assign(b, { z: 1, a: 1, kind: undefined })],
    ['__proto__', (b) => Object.defineProperty(b, '__proto__', { value: 1, enumerable: true })],
    ['kind', (b) => Object.assign(b, { kind: undefined, amends: undefined })],
    ['amends', (b) => Object.assign(b, { amends: 1, agent: 1 })],
    ['cost.amount', (b) => Object.assign(b, { org: 'bad', cost: { amount: '5', currency: 'usd' } })],
    ['seq', (b) => (b.seq = 0)],
    ['issued_at', (b) => (b.issued_at = '2026-02-30T00:00:00.000Z')],
    ['issued_at', (b) => (b.issued_at = '2026-06-30T23:59:60.000Z')],
    ['agent.name', (b) => (b.agent.name = 'a\u0085')],
    ['on_behalf_of', (b) => (b.on_behalf_of = 'a b')],
    ['action.tool', (b) => (b.action.tool = 'é'.repeat(101))],
    ['action.intent_signed', (b) => (b.action.intent_signed = true)],
    ['policy', (b) => (b.policy = null)],
    ['policy.version_hash', (b) => (b.policy.version_hash = null)],
    ['approval.decided_by', (b) => (b.approval.decided_by = [])],
    ['approval.decided_by', (b) => (b.approval.outcome = 'expired')],
    ['approval.decided_by', (b) => b.approval.decided_by.push(idOf('usr'))],
    ['execution.status', (b) => (b.execution.status = 'done')],
    ['execution.finished_at', (b) => (b.execution.finished_at = '2026-10-02T11:59:59.999Z')],
    ['amends', (b) => (b.amends = idOf('deed'))],
    ['policy', (b) => (b.kind = 'amendment')],
    ['admin.reason', asAdmin('a\ttab')],
  ])('names body.%s as the first fault of schema', async (field, change) => {
    expect(await check(sealed(change))).toBe(`schema_invalid body.${field}`)
  })

  it('gives each later check its own code', async () => {
    const other = idOf('sk', 2)
    const many = Array.from({ length: 500 }, (_, n) => idOf('usr', n))
    expect(await check({ ...deed, object: 'x', id: 'y' })).toBe('schema_invalid object')
    expect(await check({ ...deed, id: 'y', extra: 1 })).toBe('id_mismatch')
    expect(await check({ ...deed, seal: 'ed25519:short' })).toBe('schema_invalid seal')
    expect(await check(sealed((b) => (b.approval.decided_by = many)))).toBe('malformed')
    expect(await check(text.replace('crm.get', 'crm.put'))).toBe('body_hash_mismatch')
    expect(await check({ ...deed, seal_key_id: other })).toBe('seal_key_mismatch')
    expect(await check(sealed((b) => (b.seal_key_id = other)))).toBe('seal_key_unknown')
    expect(await check({ ...deed, seal: (await sealed((b) => (b.seq = 2))).seal })).toBe('seal_invalid')
    expect(await check(sealed((b) => (b.issued_at = '2035-01-01T00:00:00.000Z')))).toBe('seal_missing')
  })

  it('refuses a seal whose S has had the group order added', async () => {
    const signature = Buffer.from(deed.seal.slice(8), 'base64url')
    const order = 2n ** 252n + 27742317777372353535851937790883648493n
    const s = BigInt(`0x${Buffer.from(signature.subarray(32)).reverse().toString('hex')}`) + order
    signature.set(Buffer.from(s.toString(16).padStart(64, '0'), 'hex').reverse(), 32)
    expect(await check({ ...deed, seal: `ed25519:${signature.toString('base64url')}` })).toBe('seal_invalid')
  })

  it('is undecided for another version, or with no keys', async () => {
    const undecided = { valid: false, undecided: true, seq: 1 }
    const newer = await sealed((b) => Object.assign(b, { v: 2, seal_keys: [] }))
    expect(await verifyDeed(newer, keys)).toMatchObject({ ...undecided, code: 'unsupported_version' })
    expect(await verifyDeed(deed, await parseDeedKeys(keySet()))).toMatchObject({ ...undecided, code: 'keys_missing' })
  })
})

describe('keys', () => {
  const under = async (...listed: object[]) => check(deed, await parseDeedKeys(keySet(...listed)))

  it('cover from activation up to retirement, and nothing once revoked', async () => {
    const later = '2026-10-02T12:00:00.001Z'
    expect(await under(key({ activated_at: NOON, retired_at: later }))).toBe('valid')
    expect(await under(key({ retired_at: NOON }))).toBe('seal_key_not_valid_at')
    expect(await under(key({ activated_at: later }))).toBe('seal_key_not_valid_at')
    expect(await under(key({ revoked_at: later }))).toBe('seal_key_revoked')
  })

  it('of another algorithm are kept and never used, and an active ML-DSA key asks for its seal', async () => {
    const alien = (alg: string, id = idOf('sk', 2)) => ({ ...key(), id, alg, jwk: null })
    expect(await under(key(), alien('Falcon'))).toBe('valid')
    expect(await under(alien('Falcon', key().id))).toBe('seal_invalid')
    expect(await under(key(), alien('ML-DSA-65'))).toBe('seal_missing')
  })

  const identity = Uint8Array.from({ length: 32 }, (_, at) => Number(at === 0))
  it.each<[string, object, string]>([
    ['a repeated id', key(), 'seal_key_rejected'],
    [
      'a small-order point',
      key({ id: idOf('sk', 2), public_key: base64urlnopad.encode(identity) }),
      'seal_key_rejected',
    ],
    ['a short key', key({ id: idOf('sk', 2), public_key: 'AAAA' }), 'seal_key_rejected'],
    ['a wrong thumbprint', { ...key({ id: idOf('sk', 2) }), thumbprint: hashBytes(identity) }, 'seal_key_rejected'],
    ["another key's JWK", { ...key(), id: idOf('sk', 2) }, 'seal_key_rejected'],
    ['a status without its date', { ...key({ id: idOf('sk', 2) }), status: 'retired' }, 'seal_key_rejected'],
    ['an extra member', { ...key({ id: idOf('sk', 2) }), note: '' }, 'schema_invalid'],
  ])('are refused whole for %s', async (_name, bad, code) => {
    await expect(parseDeedKeys(keySet(key(), bad))).rejects.toMatchObject({ code })
  })
})

describe('a chain', () => {
  const at = (seq: number, changes: object) => (b: any) => b.seq === seq && Object.assign(b, changes)
  const verdict = async (deeds: any, options = {}) => {
    const report: any = await verifyDeeds(await deeds, keys, options)
    return report.valid ? `valid to ${report.head.seq}` : `${report.code} at ${report.seq}`
  }

  it("starts from its org's genesis, or from a trusted head", async () => {
    const genesis = 'sha256:0a83f030e30b1313dd2168b5362ab5d30930a252a2ce8df0226160f5e7da350d'
    expect(genesisHash('org_01m3xxf0m1j6c7jawy99f93bhb')).toBe(genesis)
    const [first, ...rest] = await chainOf(3)
    expect(await verdict([first, ...rest])).toBe('valid to 3')
    expect(await verdict(rest)).toBe('chain_seq_gap at 2')
    expect(await verdict(rest, { after: { seq: 1, body_hash: first!.body_hash } })).toBe('valid to 3')
    expect(await verdict(rest, { after: { seq: 1, body_hash: genesis } })).toBe('chain_prev_hash_mismatch at 2')
    expect(await verdict([])).toBe('malformed at null')
  })

  it('names each break', async () => {
    const [one, two, three] = await chainOf(3)
    const wrong = { prev_hash: hashText('') }
    expect(await verdict([one, three])).toBe('chain_seq_gap at 3')
    expect(await verdict([one, two, two])).toBe('chain_seq_out_of_order at 2')
    expect(await verdict(chainOf(2, at(1, wrong)))).toBe('chain_genesis_mismatch at 1')
    expect(await verdict(chainOf(2, at(2, wrong)))).toBe('chain_prev_hash_mismatch at 2')
    expect(await verdict(chainOf(2, at(2, { org: idOf('org', 2) })))).toBe('chain_org_mismatch at 2')
    expect(await verdict(chainOf(2, at(2, { issued_at: '2026-10-02T11:00:00.000Z' })))).toBe(
      'chain_time_regression at 2',
    )
  })

  it('reads the same in any chunks, with CRLF and blank lines', async () => {
    const file = Buffer.from(`\r\n${(await chainOf(3)).map(canonicalize).join('\r\n \n')}`)
    const property = fc.asyncProperty(fc.integer({ min: 1, max: file.length }), async (size) => {
      const chunks = Array.from({ length: Math.ceil(file.length / size) }, (_, n) =>
        file.subarray(n * size, (n + 1) * size),
      )
      expect(await verdict(deedLines(chunks), { strict: true })).toBe('valid to 3')
    })
    await fc.assert(property, { seed: 8, numRuns: 30 })
  })

  it('gives up on a line that never ends', async () => {
    function* endless() {
      for (;;) yield Buffer.alloc(4096, 'x')
    }
    expect(await verdict(deedLines(endless()))).toBe('malformed at null')
  })
})

describe('fuzzing', () => {
  it('passes no change of bytes that alters the deed, and never throws', async () => {
    const bytes = Buffer.from(text)
    const edit = fc.tuple(fc.nat(bytes.length - 1), fc.nat(3), fc.uint8Array({ maxLength: 3 }))
    const property = fc.asyncProperty(edit, async ([at, cut, put]) => {
      const changed = Buffer.concat([bytes.subarray(0, at), put, bytes.subarray(at + cut)])
      const report = await verifyDeed(changed, keys)
      if (report.valid) expect(canonicalize(report.deed)).toBe(text)
      else expect(changed.equals(bytes)).toBe(false)
    })
    await fc.assert(property, { seed: 8, numRuns: 2000 })
  })

  const pathsOf = (value: any, path: string[] = []): string[][] =>
    Object.entries(value).flatMap(([name, member]) => [
      [...path, name],
      ...(member && typeof member === 'object' ? pathsOf(member, [...path, name]) : []),
    ])
  const replaced = (root: object, path: string[], value: unknown) => {
    const copy = structuredClone(root)
    path.slice(0, -1).reduce((holder: any, name) => holder[name], copy)[path.at(-1)!] = value
    return copy
  }

  it('passes no other value in any member', async () => {
    const property = fc.asyncProperty(fc.constantFrom(...pathsOf(deed)), fc.jsonValue(), async (path, value) => {
      const changed = replaced(deed, path, value)
      expect((await verifyDeed(changed, keys)).valid).toBe(JSON.stringify(changed) === JSON.stringify(deed))
    })
    await fc.assert(property, { seed: 8, numRuns: 1500 })
  })

  it('refuses a damaged key set only with one of the three codes', async () => {
    const set = keySet(key())
    const paths = pathsOf(set).filter((path) => !['issuer', 'keys', 'alg'].includes(path.at(-1)!))
    const property = fc.asyncProperty(fc.constantFrom(...paths), fc.jsonValue(), async (path, value) => {
      const changed = replaced(set, path, value)
      fc.pre(JSON.stringify(changed) !== JSON.stringify(set))
      const code = expect.stringMatching(/^(malformed|schema_invalid|seal_key_rejected)$/)
      await expect(parseDeedKeys(changed)).rejects.toMatchObject({ code })
    })
    await fc.assert(property, { seed: 8, numRuns: 400 })
  })
})
