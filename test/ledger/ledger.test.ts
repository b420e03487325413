import { createHash } from 'node:crypto'
import { base64 } from '@scure/base'
import * as fc from 'fast-check'
import { describe, expect, it, vi } from 'vitest'
import { fromUtf8, utf8 } from '../../src/core/crypto/bytes.ts'
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { hashText, linkBytes } from '../../src/core/crypto/hash.ts'
import { consistencyPath, leafHash, rootOf, verifyConsistency, verifyInclusion } from '../../src/core/crypto/merkle.ts'
import { parseCheckpoint } from '../../src/core/evidence/checkpoint.ts'
import { Ledger } from '../../src/ledger/ledger.ts'
import { parseTilePath, tilePath, unpackEntries } from '../../src/ledger/tiles.ts'
import { memoryLedger } from '../support/memory-ledger.ts'

const tenant = 'ten_1'
const signer = await createSigner('k1', new Uint8Array(32).fill(7))

/** The Ledger reads only a record's place, so these hold little else. */
function chainOf(chain: string, length: number, note = (_position: number) => '') {
  let prev: string | null = null
  return Array.from({ length }, (_, position) => {
    const text = JSON.stringify({ chain, note: note(position), position, prev, tenant })
    prev = linkBytes(utf8(text), prev)
    return text
  })
}

const range = (chain: string, records: string[], from = 0, to?: number) => ({
  chain,
  from,
  records: records.slice(from, to),
})
const treeOf = (texts: string[]) => ({ size: texts.length, root: rootOf(texts.map((text) => leafHash(utf8(text)))) })
const signedHead = async (ledger: Ledger) => parseCheckpoint((await ledger.checkpoint()).note)!

async function everything(ledger: Ledger) {
  const { size } = await ledger.summary()
  const texts: string[] = []
  while (texts.length < size) texts.push(...(await ledger.records(texts.length, size)))
  return texts
}

describe('appending', () => {
  const a = chainOf('a', 600)

  it('sorts a batch, ignores repeats and stops at a gap', async () => {
    const { ledger } = memoryLedger(tenant, signer)
    const batch = [range('a', a, 9, 12), range('a', a, 3, 6), range('a', a, 0, 4), range('a', a, 0, 2), range('b', [])]
    expect(await ledger.append(batch)).toEqual([
      { chain: 'a', next: 6 },
      { chain: 'b', next: 0 },
    ])
    expect(await ledger.append(batch)).toContainEqual({ chain: 'a', next: 6 })
    expect(await everything(ledger)).toEqual(a.slice(0, 6))
    expect(await signedHead(ledger)).toMatchObject({ origin: 'egret/ten_1', ...treeOf(a.slice(0, 6)) })
  })

  it.each([
    ['at the head', 400, 500, 520],
    ['in the tail', 300, 290, 310],
    ['in the bucket', 5, 0, 10],
    ['that continues another head', 499, 500, 501],
  ])('reports and keeps a fork %s', async (_, differsAt, from, to) => {
    const { ledger, ports } = memoryLedger(tenant, signer)
    await ledger.append([range('a', a, 0, 500)])
    await ledger.archive()
    const other = chainOf('a', 600, (position) => (position === differsAt ? 'other' : ''))
    expect(await ledger.append([range('a', other, Math.min(from, 500), to), range('b', chainOf('b', 1))])).toEqual([
      { chain: 'a', next: 500, fork: true },
      { chain: 'b', next: 1 },
    ])
    const restarted = new Ledger(tenant, ports)
    expect(await restarted.summary()).toMatchObject({ size: 501, forks: 1 })
    expect(other).toContain(restarted.forks()[0]!.record)
    expect(await restarted.append([range('a', a, 2, 9), range('a', a, 490)])).toEqual([{ chain: 'a', next: 600 }])
  })

  it.each([
    ['is not JSON', '{'],
    ['is null', 'null'],
    ["is another tenant's", a[0]!.replace(tenant, 'ten_2')],
    ["is another chain's", chainOf('b', 1)[0]!],
    ['has another position', a[1]!],
    ['has a link at position 0', a[0]!.replace('null', `"${hashText('')}"`)],
    ['spans lines', a[0]!.replace(',', ',\n')],
    ['is too large', chainOf('a', 1, () => 'x'.repeat(16_384))[0]!],
  ])('takes no record that %s', async (_, text) => {
    const { ledger } = memoryLedger(tenant, signer)
    expect(await ledger.append([range('a', [text])])).toEqual([{ chain: 'a', next: 0, fork: true }])
  })

  it('writes one row for a batch, and reuses rows', async () => {
    const { ledger, ports } = memoryLedger(tenant, signer)
    for (let session = 0; session < 100; session++) {
      const records = chainOf(`s${session}`, 30)
      for (let call = 0; call < 10; call++) {
        await ledger.append([range(`s${session}`, records, 3 * call, 3 * call + 3)])
        await ledger.archive()
      }
    }
    expect(ports.store.rowsWritten).toBeLessThan(1130)
    expect(ports.store.segments.size).toBeLessThan(90)
  })

  it('refuses more once the bucket has been down for 8 MiB, and then recovers', async () => {
    const { ledger, ports } = memoryLedger(tenant, signer)
    const large = chainOf('a', 601, () => 'x'.repeat(15_000))
    const put = vi.spyOn(ports.bucket, 'put').mockRejectedValue(new Error('down'))
    await ledger.append([range('a', large, 0, 600)])
    await expect(ledger.append([range('a', large, 600)])).rejects.toThrow('down')
    for (const { entries } of ports.store.segments.values()) expect(entries.length).toBeLessThan(2_000_000)
    put.mockRestore()
    expect(await ledger.append([range('a', large, 600)])).toEqual([{ chain: 'a', next: 601 }])
  })

  it('never starts again after a wipe', async () => {
    const { ledger, ports } = memoryLedger(tenant, signer)
    await ledger.append([range('a', a)])
    await Promise.all([ledger.archive(), ledger.wipe()])
    expect(await ledger.append([range('a', a, 0, 3)])).toEqual([{ chain: 'a', next: 3 }])
    expect(await ledger.summary()).toMatchObject({ size: 0 })
    expect(ports.bucket.files.size).toBe(0)
    await expect(ledger.checkpoint()).rejects.toMatchObject({ code: 'log_removed' })
  })
})

describe('under faults', () => {
  const chains = ['a', 'b', 'c'].map((name) => chainOf(name, 400))
  const step = fc.record({
    chain: fc.nat(2),
    back: fc.nat(40),
    length: fc.nat(200),
    fails: fc.constantFrom(null, 'putSegments', 'putArchived', 'put'),
    lands: fc.boolean(),
    restart: fc.boolean(),
  })

  it('holds each record once, and signs no two heads that disagree', async () => {
    const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 20 }), async (steps) => {
      let { ledger, ports } = memoryLedger(tenant, signer)
      const confirmed = [0, 0, 0]
      const heads = []
      for (const { chain, back, length, fails, lands, restart } of steps) {
        const port: any = fails === 'put' ? ports.bucket : ports.store
        if (fails) {
          port[fails] = (...args: unknown[]) => {
            delete port[fails]
            if (lands) port[fails](...args)
            throw new Error('failed')
          }
        }
        const from = Math.max(0, confirmed[chain]! - back)
        const [answer] = await ledger
          .append([range('abc'[chain]!, chains[chain]!, from, from + length)])
          .catch(() => [])
        expect(answer?.fork).toBeUndefined()
        confirmed[chain] = answer?.next ?? confirmed[chain]!
        heads.push((await Promise.all([signedHead(ledger), ledger.archive().catch(() => undefined)]))[0])
        if (fails) delete port[fails]
        if (restart) ledger = new Ledger(tenant, ports)
      }
      await ledger.append(chains.map((records, at) => range('abc'[at]!, records, confirmed[at])))
      await ledger.archive()
      const log = await everything(new Ledger(tenant, ports))
      for (const [at, records] of chains.entries()) {
        expect(log.filter((text) => JSON.parse(text).chain === 'abc'[at])).toEqual(records)
      }
      const leaves = log.map((text) => leafHash(utf8(text)))
      for (const { size, root } of heads) expect(root).toEqual(rootOf(leaves.slice(0, size)))
    })
    await fc.assert(property, { seed: 6, numRuns: 10 })
  })
})

describe('a log with three levels of tiles', async () => {
  const { ledger: writer, ports } = memoryLedger(tenant, signer)
  const long = chainOf('long', 1100)
  for (let round = 0; round < 1100; round++) {
    const name = `s${String(round).padStart(4, '0')}`
    await writer.append([range('long', long, round, round + 1), range(name, chainOf(name, 59))])
    if (round % 100 === 99) await writer.archive()
  }
  await writer.append([range('tenant', chainOf('tenant', 2))])
  const ledger = new Ledger(tenant, ports)
  const log = await everything(ledger)
  const leaves = log.map((text) => createHash('sha256').update(`\0${text}`).digest())
  const firstOf = (size: number) => ({ size, root: new Uint8Array(rootOf(leaves.slice(0, size))) })
  const tree = firstOf(log.length)

  it('signs the root of all its records, and keeps less than a tile of them itself', async () => {
    expect(await signedHead(ledger)).toMatchObject({ size: 66_002, root: tree.root })
    expect(await ledger.summary()).toMatchObject({ archived: 257 * 256 })
    expect(ports.bucket.files.get('tile/1/000')).toHaveLength(8192)
  })

  it.each([1, 255, 256, 257, 65_536])('proves that it extends its first %i records', async (size) => {
    const proof = await ledger.hashes(consistencyPath(size, tree.size))
    expect(verifyConsistency(firstOf(size), proof.map(base64.decode), tree)).toBe(true)
  })

  it.each([0, 1, 511, 777, 1099])('finds position %i of a long chain in a few reads', async (position) => {
    ports.bucket.reads = 0
    const [found, ...others] = await ledger.provenRecords('long', position, position + 1, tree.size)
    expect([found!.text, ...others]).toEqual([long[position]])
    expect(verifyInclusion(leafHash(utf8(found!.text)), found!.index, found!.proof.map(base64.decode), tree)).toBe(true)
    expect(ports.bucket.reads).toBeLessThan(14)
  })

  it('gives no record from beyond the size asked for', async () => {
    expect(await ledger.provenRecords('long', 0, 100, log.indexOf(long[7]!))).toHaveLength(7)
    await expect(ledger.records(0, 66_003)).rejects.toMatchObject({ code: 'beyond_log' })
  })

  it('lists each session once', () => {
    const first = ledger.chains()
    const second = ledger.chains(first.cursor)
    expect(second.cursor).toBeNull()
    expect(new Set([...first.locators, ...second.locators]).size).toBe(1101)
    expect(first.locators.length + second.locators.length).toBe(1101)
  })

  it('serves partial tiles up to its size', async () => {
    expect(unpackEntries((await ledger.tile({ level: 'entries', index: 257 }, 210))!).map(fromUtf8)).toEqual(
      log.slice(257 * 256),
    )
    expect(await ledger.tile({ level: 0, index: 257 }, 211)).toBeNull()
    expect(await ledger.tile({ level: 2, index: 0 }, 1)).toEqual(firstOf(65_536).root)
    expect(await ledger.tile({ level: 0, index: 3 }, 1)).toEqual(leafHash(utf8(log[768]!)))
  })
})

describe('tile paths', () => {
  it.each([
    [5, '005'],
    [1000, 'x001/000'],
    [1_000_067, 'x001/x000/067'],
  ])('write index %i as %s', (index, path) => {
    expect(tilePath({ level: 0, index })).toBe(`tile/0/${path}`)
    expect(parseTilePath(`tile/entries/${path}.p/7`)).toEqual({ level: 'entries', index, width: 7 })
  })

  it.each(['0/5', '00/005', '0/x000/005', '0/005.p/0', '0/005.p/256', '0/001/002', '0/../trail/000'])(
    'have no second spelling such as %s',
    (path) => expect(parseTilePath(`tile/${path}`)).toBeNull(),
  )
})
