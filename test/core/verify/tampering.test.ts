// Someone without the key changes a bundle, or the files beside it.
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { createSigner, publicJwk } from '../../../src/core/crypto/ed25519.ts'
import { canonicalize } from '../../../src/core/crypto/jcs.ts'
import { isoTime, MINUTE } from '../../../src/core/duration.ts'
import { signCheckpoint } from '../../../src/core/evidence/checkpoint.ts'
import { formatProofFile } from '../../../src/core/evidence/proof-file.ts'
import { parseJson } from '../../../src/core/json/parse.ts'
import { EgretError, readBundle, verifyBundle, verifyProof, verifyReceipt } from '../../../src/core/verify/index.ts'
import { altered, junk, seeded, spliced } from '../../support/damage.ts'
import { KEYS, ordinaryLog } from '../../support/scripted-log.ts'

const { log, first, second } = ordinaryLog()
const keys = KEYS
const bundles = {
  full: await log.bundle({ details: true }),
  range: await log.bundle({ from: 6, to: 13, extends: 3 }),
  session: await log.bundle({ chain: second.name, extends: 3 }),
}
const checkpoint = await log.checkpoint(3)
const receipt = await first.receipt()
const ledger = await log.ledger()
const { size, note } = await ledger.checkpoint()
const proofFile = formatProofFile({ ...(await ledger.provenRecords(first.name, 1, 2, size))[0]!, note })

const linesOf = (bundle: string) => bundle.trimEnd().split('\n')
const verify = (bundle: string, given: object = {}) => verifyBundle(bundle, { keys, ...given })

/** The value with one thing changed, for every thing that can be: each member altered, removed or added. */
function* mutations(value: any): Generator<unknown> {
  if (typeof value === 'string') yield value.slice(0, -1) + (value.endsWith('0') ? '1' : '0')
  else if (typeof value === 'number') yield value + 1
  else if (typeof value === 'boolean' || value === null) yield !value
  else if (Array.isArray(value)) {
    yield [...value, 'x']
    if (value.length > 0) for (const changed of mutations(value[0])) yield value.with(0, changed)
  } else {
    yield { ...value, added: 1 }
    for (const [name, member] of Object.entries(value)) {
      yield { ...value, [name]: undefined }
      if (name !== 'lexicon') for (const changed of mutations(member)) yield { ...value, [name]: changed }
    }
  }
}

describe.each(Object.entries(bundles))('a %s bundle', (scope, bundle) => {
  const lines = linesOf(bundle)

  it('verifies as it was exported', async () => {
    expect(await verify(bundle, { checkpoint })).toMatchObject({
      faults: [],
      scope,
      checks: { saved_checkpoint: 'passed' },
    })
  })

  it('fails with any member of any kind of line changed, removed or added', async () => {
    const kinds = new Map(lines.map((line, at) => [JSON.parse(line).body?.type ?? JSON.parse(line).type, at]))
    const wanted = [...kinds].filter(([kind]) => scope === 'full' || ['header', 'answer', 'end'].includes(kind))
    const passed = []
    for (const [, at] of wanted) {
      for (const changed of mutations(JSON.parse(lines[at]!))) {
        if ((await verify(lines.with(at, JSON.stringify(changed)).join('\n'))).ok) passed.push(changed)
      }
    }
    expect(wanted.length).toBeGreaterThan(2)
    expect(passed).toEqual([])
  })

  it('fails with lines dropped, repeated, swapped or moved, or with its tail cut', async () => {
    const index = fc.nat(lines.length - 1)
    const tampered = fc.oneof(
      index.map((at) => lines.toSpliced(at, 1)),
      fc.tuple(index, index).map(([a, b]) => lines.toSpliced(a + 1, 0, lines[b]!)),
      fc.tuple(index, index).map(([a, b]) => lines.with(a, lines[b]!).with(b, lines[a]!)),
      fc.tuple(index, index).map(([a, b]) => lines.toSpliced(a, 1).toSpliced(b, 0, lines[a]!)),
      index.map((at) => lines.slice(0, at)),
      index.map((at) => [...lines.slice(0, at), lines.at(-1)!]),
      fc.nat(bundle.length - 2).map((at) => [bundle.slice(0, at)]),
    )
    const changed = tampered.map((some) => some.join('\n')).filter((text) => text !== bundle.trimEnd())
    await fc.assert(
      fc.asyncProperty(changed, async (text) => (await verify(text)).result === 'unsound'),
      seeded(120),
    )
  })
})

describe('a fault', () => {
  const lines = linesOf(bundles.full)
  const denial = lines.findIndex((line) => line.includes('"verdict":"DENY"},"detail"'))

  it.each([
    ['"verdict":"DENY"', '"verdict":"ALLOW"', 'record_changed', 'body'],
    ['détail', 'detail', 'detail_changed', 'detail'],
    ['"verdict":"DENY"', '"verdict":"ALLOW","verdict":"DENY"', 'line_unreadable', null],
  ])('from %s to %s names its code, line and field', async (from, to, code, field) => {
    const { faults } = await verify(`\n${lines.with(denial, lines[denial]!.replace(from, to)).join('\n')}`)
    expect(faults[0]).toMatchObject({ code, line: denial + 2, field })
  })

  it('in the version is told apart', async () => {
    expect(await verify(bundles.full.replace('"v":1', '"v":2'))).toMatchObject({ result: 'unsupported' })
  })

  it('in the stream reaches the caller as an error, not a report', async () => {
    async function* broken() {
      yield lines[0]!
      throw new Error('reset')
    }
    await expect(verifyBundle(broken(), { keys })).rejects.toThrow('reset')
  })
})

describe('keys', () => {
  const withKey = (changes: object) => ({ ...KEYS, keys: [{ ...KEYS.keys[0]!, ...changes }] })

  it.each([
    ['revoked', withKey({ revoked_at: isoTime(log.now + MINUTE) }), 'key_revoked'],
    ['retired earlier', withKey({ retired_at: isoTime(log.now - MINUTE) }), 'key_retired'],
    ['of small order', withKey({ x: `AQ${'A'.repeat(41)}` }), 'key_unknown'],
    ["another tenant's", { ...KEYS, tenant: 'ten_2' }, 'key_unknown'],
  ])('that are %s vouch for nothing', async (_, keys, code) => {
    const { faults } = await verify(bundles.full, { keys, receipts: [receipt] })
    expect(faults.map((fault) => fault.code)).toEqual([code, code, code])
  })

  it('that were retired later still vouch', async () => {
    expect((await verify(bundles.full, { keys: withKey({ retired_at: isoTime(log.now) }) })).ok).toBe(true)
  })

  it("pass over a witness's signature, and take no stranger's", async () => {
    const stranger = await createSigner('k1', new Uint8Array(32).fill(9))
    const forged = await signCheckpoint(stranger, log.tenant, { size: 3, root: new Uint8Array(32) })
    const cosigned = checkpoint.replace('\n\n', `\n\n— witness.example ${btoa('x'.repeat(76))}\n`)
    expect((await verify(bundles.full, { checkpoint: cosigned })).ok).toBe(true)
    expect((await verify(bundles.full, { checkpoint: forged })).faults[0]).toMatchObject({
      code: 'key_unknown',
      line: null,
    })
    const strangers = { keys: [publicJwk('k1', stranger.publicKey)] } as any
    expect((await verifyReceipt(receipt, { keys: strangers })).faults).toMatchObject([{ code: 'signature_invalid' }])
  })
})

describe('a lone receipt or proof file', () => {
  it('verifies, and not with any member changed', async () => {
    expect(await verifyReceipt({ receipt }, { keys })).toMatchObject({ ok: true, checks: { receipts: 'passed' } })
    for (const [name, value] of Object.entries(receipt)) {
      const changed = { ...receipt, [name]: mutations(value).next().value }
      expect((await verifyReceipt(changed, { keys })).ok).toBe(false)
    }
  })

  it('verifies, and not with a character of any line changed', async () => {
    expect(await verifyProof(proofFile, { keys })).toMatchObject({ ok: true, record: { position: 1 } })
    const passed = []
    // Every line is longer than this step.
    for (let at = 0; at < proofFile.length; at += 6) {
      const changed = proofFile.slice(0, at) + (proofFile[at] === '1' ? '2' : '1') + proofFile.slice(at + 1)
      if ((await verifyProof(changed, { keys })).ok) passed.push(changed)
    }
    expect(passed).toEqual([])
  })

  it('is undecided, like a checkpoint, where a partial bundle does not reach it', async () => {
    const report = await verify(await log.bundle({ chain: second.name }), { checkpoint, receipts: [receipt] })
    expect(report).toMatchObject({ ok: true, checks: { saved_checkpoint: 'undecided', receipts: 'undecided' } })
  })
})

describe('files as people save them', async () => {
  const given = { keys: JSON.stringify(keys), checkpoint, receipt: JSON.stringify({ id: 'act_1', receipt }) }
  const report = (save: (text: string) => string, saveNote = save) =>
    verifyBundle(save(bundles.full), {
      keys: save(given.keys),
      checkpoint: saveNote(given.checkpoint),
      receipts: [save(given.receipt)],
    })
  const same = (text: string) => text
  const eachValue = (write: (value: any) => string) => (text: string) =>
    linesOf(text)
      .map((line) => write(JSON.parse(line)))
      .join('\n')
  const backwards = (_: string, value: any) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value
  const escaped = (text: string) =>
    text.replace(/[^\n -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
  const clean = await report(same)

  it.each<[string, (text: string) => string, ((text: string) => string)?]>([
    ['a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['blank lines and spaces', (text) => `\n\n${text.replaceAll('\n', ' \n\t\n')}\n\n`],
    ['no last line end', (text) => text.trimEnd()],
    ['indented JSON', eachValue((value) => JSON.stringify(value, null, 2)), same],
    ['members in another order', eachValue((value) => JSON.stringify(value, backwards)), same],
    ['only ASCII', escaped, same],
    ['a checkpoint whose lines end in CR', same, (text) => text.replaceAll('\n', '\r')],
  ])('give the same report with %s', async (_, save, saveNote) => {
    expect(clean.ok).toBe(true)
    expect(await report(save, saveNote)).toEqual(clean)
  })

  it('give the same report however the bytes arrive', async () => {
    const bytes = Buffer.from(bundles.full)
    const pieces = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, at) => bytes.subarray(7 * at, 7 * at + 7))
    expect(await verifyBundle((ReadableStream as any).from(pieces), { keys })).toEqual(await verify(bundles.full))
  })

  it('are refused past 32 MiB to a line, without reading on', async () => {
    async function* endless() {
      for (;;) yield 'x'.repeat(1 << 20)
    }
    await expect(Array.fromAsync(readBundle(endless()))).rejects.toMatchObject({ code: 'line_unreadable', line: 1 })
  })
})

describe('fuzzed input', () => {
  const reportsOrRefuses = (work: Promise<{ result: string }>) =>
    work.then(
      ({ result }) => ['sound', 'unsound', 'unsupported'].includes(result),
      (error) => error instanceof EgretError,
    )

  it.each<[string, string, (text: string) => Promise<any>]>([
    ['bundle', bundles.range, verify],
    ['key set', JSON.stringify(keys), (keys) => verifyReceipt(receipt, { keys })],
    ['receipt', JSON.stringify(receipt), (text) => verifyReceipt(text, { keys })],
    ['checkpoint', checkpoint, (checkpoint) => verify(bundles.range, { checkpoint })],
    ['proof file', proofFile, (text) => verifyProof(text, { keys })],
  ])('as a %s gives a report or a clear error', async (_, text, run) => {
    await fc.assert(
      fc.asyncProperty(fc.oneof(spliced(text), spliced(text), junk), (input) => reportsOrRefuses(run(input))),
      seeded(150),
    )
  })

  it('is read to the same canonical text as the slow way gives', async () => {
    const spelled = fc.tuple(fc.jsonValue({ maxDepth: 3 }), fc.boolean()).map(([value, isSorted]) => {
      const text = isSorted ? canonicalize({ value }) : JSON.stringify({ value })
      return text.replace(/:(\d)00\b/, ':$1e2')
    })
    const examples: [string][] = [
      ['{"a":1e2}'],
      ['{"a":1,"1":2}'],
      ['{"a":1e9,"b":{"c":1,"c":1}}'],
      ['{"a":"\\u0041"}'],
    ]
    const property = fc.asyncProperty(spelled, async (text) => {
      const [line] = await Array.fromAsync(readBundle(text)).catch(() => [])
      if (line === undefined) expect(() => parseJson(text, 100, 'doubles')).toThrow()
      else expect(line.text).toBe(canonicalize(JSON.parse(text)))
    })
    await fc.assert(property, { ...seeded(300), examples })
  })

  it('is read whatever value the gateway wrote, and however it was then indented', async () => {
    const property = fc.asyncProperty(fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }), async (value) => {
      const text = canonicalize({ value })
      const lines = await Array.fromAsync(readBundle(`${text}\n${JSON.stringify({ value }, null, 1)}`))
      expect(lines.map((line) => line.text)).toEqual([text, text])
    })
    await fc.assert(property, { ...seeded(300), examples: [[{ 7: 1e20 }]] })
  })

  it('as any member of a line gives a report', async () => {
    const lines = linesOf(bundles.full)
    const edits = lines.map((line, at) =>
      altered(JSON.parse(line)).map((value) => [at, JSON.stringify(value)] as const),
    )
    const property = fc.asyncProperty(
      fc.oneof(...edits),
      async ([at, line]) => (await verify(lines.with(at, line).join('\n'))).ok === (line === lines[at]),
    )
    await fc.assert(property, seeded(300))
  })
})
