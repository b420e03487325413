import { concatBytes } from '@noble/hashes/utils.js'
import { base64 } from '@scure/base'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import type { Span } from '../core/crypto/merkle.ts'
import { EgretError } from '../core/errors.ts'
import { signCheckpoint } from '../core/evidence/checkpoint.ts'
import { TENANT_CHAIN } from '../core/evidence/record.ts'
import { packShipment } from './archive.ts'
import { backfillTimes, rangeOfPeriod } from './dates.ts'
import type { Fork, LedgerPorts, Period } from './ports.ts'
import { type LoggedRecord, LogReader } from './reader.ts'
import { type ChainRange, sequence } from './sequence.ts'
import { Tail } from './tail.ts'
import { hashesOnLevel, packEntries, TILE_WIDTH, type TileId } from './tiles.ts'

export interface ChainProgress {
  chain: string
  /** The first position that the log does not hold. */
  next: number
  /** This batch offered a record that disagrees with the log, so `next` confirms nothing. */
  fork?: true
}

export interface SignedHead {
  size: number
  note: string
  /** The tenant has, or has had, witnesses. */
  hasWitnesses?: true
}

export interface LogSummary {
  size: number
  /** Base64, as in a checkpoint. */
  root: string
  /** How many of the records are in the bucket. */
  archived: number
  /** How many chains have been offered a record that disagrees with the log. */
  forks: number
}

export interface ProvenRecord extends LoggedRecord {
  proof: string[]
}

/** Past this an append waits for the bucket, and fails if the bucket does. The chains then keep their records. */
const MAX_TAIL_BYTES = 8 * 1024 * 1024
const CHAINS_PER_PAGE = 1000
const MAX_FORKS_LISTED = 100
const PAGE = { records: 2048, bytes: 4 * 1024 * 1024, provenRecords: 512, bundlesSearched: 32 }

/** A tenant's log: one Merkle tree over the records of all its chains. */
export class Ledger {
  readonly #tenant: string
  readonly #ports: LedgerPorts
  #loaded: Tail | undefined
  #archiving: Promise<void> | undefined
  #signed: (SignedHead & { kid: string }) | undefined

  constructor(tenant: string, ports: LedgerPorts) {
    this.#tenant = tenant
    this.#ports = ports
  }

  /** Takes each record that is its chain's next and links to its head. Answers once for each distinct chain. */
  async append(ranges: readonly ChainRange[]): Promise<ChainProgress[]> {
    if (this.#tail().bytes > MAX_TAIL_BYTES) await this.archive()
    if (this.#ports.store.isWiped()) return discard(ranges)
    const tail = this.#tail()
    const { entries, heads, forks, unsettled } = sequence(this.#tenant, ranges, (chain) => tail.head(chain))
    this.#write(() => tail.append(entries))

    const reader = this.#reader()
    for (const repeat of unsettled) {
      const [held] = await reader.chainRecords(repeat.chain, repeat.position)
      if (held !== undefined && held.text !== repeat.record) forks.push(repeat)
    }
    for (const fork of forks) this.#ports.store.putFork(fork)
    const forked = new Set(forks.map(({ chain }) => chain))
    return Array.from(heads, ([chain, { next }]) => (forked.has(chain) ? { chain, next, fork: true } : { chain, next }))
  }

  /** Moves full tiles to the bucket. The owner calls it after appending, and again later if it fails. */
  archive(): Promise<void> {
    this.#archiving ??= this.#shipFullTiles().finally(() => {
      this.#archiving = undefined
    })
    return this.#archiving
  }

  /** Signs only what is committed. That never changes, so no two checkpoints can disagree. */
  async checkpoint(): Promise<SignedHead> {
    const signer = await this.#ports.signer()
    if (this.#ports.store.isWiped()) throw new EgretError('not_found', 'log_removed', 'This log has been removed.')
    const { size } = this.#tail()
    let signed = this.#signed
    if (signed?.size !== size || signed.kid !== signer.kid) {
      const root = await this.#reader().hash({ start: 0, end: size })
      signed = { size, kid: signer.kid, note: await signCheckpoint(signer, this.#tenant, { size, root }) }
      this.#signed = signed
    }
    return { size, note: signed.note }
  }

  size(): number {
    return this.#tail().size
  }

  async summary(): Promise<LogSummary> {
    const { size, start } = this.#tail()
    const root = base64.encode(await this.#reader().hash({ start: 0, end: size }))
    return { size, root, archived: start, forks: this.#ports.store.countForks() }
  }

  /** The first disagreeing record of each forked chain. */
  forks(): Fork[] {
    return this.#ports.store.forks(MAX_FORKS_LISTED)
  }

  /** A page of the locators of all sessions that have a record in the log, in order. */
  chains(cursor: string | null = null): { locators: string[]; cursor: string | null } {
    const after = cursor ?? ''
    const names = new Set([...this.#ports.store.chainsAfter(after, CHAINS_PER_PAGE), ...this.#tail().chains()])
    const page = [...names]
      .filter((name) => name > after)
      .sort()
      .slice(0, CHAINS_PER_PAGE)
    return { locators: page.filter((name) => name !== TENANT_CHAIN), cursor: page[CHAINS_PER_PAGE - 1] ?? null }
  }

  /** The hashes of nodes of the tree, in base64. */
  async hashes(nodes: readonly Span[]): Promise<string[]> {
    for (const { end } of nodes) this.#requireSize(end)
    const reader = this.#reader()
    return Promise.all(nodes.map(async (node) => base64.encode(await reader.hash(node))))
  }

  /** The first page of the records in [from, to). */
  async records(from: number, to: number): Promise<string[]> {
    this.#requireSize(to)
    const reader = this.#reader()
    const page: string[] = []
    for (let bytes = 0; from + page.length < to && page.length < PAGE.records && bytes < PAGE.bytes; ) {
      const index = from + page.length
      const offset = index % TILE_WIDTH
      for (const entry of (await reader.entryTile(Math.floor(index / TILE_WIDTH))).slice(offset, offset + to - index)) {
        page.push(fromUtf8(entry))
        bytes += entry.length
      }
    }
    return page
  }

  /** As `rangeOfPeriod`. Null while the times of an older log's tiles are being read, which each call advances. */
  async rangeOf(period: Period, size: number): Promise<{ from: number; to: number } | null> {
    this.#requireSize(size)
    const { store } = this.#ports
    if (!(await backfillTimes(store, this.#tail(), this.#reader()))) return null
    return rangeOfPeriod(store, this.#tail(), this.#reader(), period, size)
  }

  /** The first page of a chain's positions [from, to), with their proofs in the tree of `size`. Empty past the end. */
  async provenRecords(chain: string, from: number, to: number, size: number): Promise<ProvenRecord[]> {
    this.#requireSize(size)
    const reader = this.#reader()
    const wanted = Math.min(to - from, PAGE.provenRecords)
    const page: ProvenRecord[] = []
    for (let searched = 0; searched < PAGE.bundlesSearched && page.length < wanted; searched++) {
      const found = (await reader.chainRecords(chain, from + page.length)).filter(({ index }) => index < size)
      if (found.length === 0) break
      for (const record of found.slice(0, wanted - page.length)) {
        page.push({ ...record, proof: await reader.proof(record.index, size) })
      }
    }
    return page
  }

  /** The first `width` hashes or entries of a tile; null where the log is not that long yet. */
  async tile({ level, index }: TileId, width: number): Promise<Uint8Array | null> {
    if (index * TILE_WIDTH + width > hashesOnLevel(this.#tail().size, level === 'entries' ? 0 : level)) return null
    if (level === 'entries') return packEntries((await this.#reader().entryTile(index)).slice(0, width))
    return concatBytes(...(await this.#reader().hashTile(level, index)).slice(0, width))
  }

  /** Removes the log for good. It never starts again, since a second log under its origin would be a fork. */
  async wipe(): Promise<void> {
    this.#loaded = undefined
    this.#ports.store.wipe()
    await this.#archiving?.catch(() => undefined)
    await this.#ports.bucket.clear()
  }

  async #shipFullTiles(): Promise<void> {
    for (let tail = this.#tail(); tail.entries.length >= TILE_WIDTH; tail = this.#tail()) {
      const { size, files, chains, times } = packShipment(tail, this.#ports.store)
      // All are awaited even if one fails, so that none lands after a wipe.
      const puts = await Promise.allSettled(files.map(([path, bytes]) => this.#ports.bucket.put(path, bytes)))
      for (const put of puts) if (put.status === 'rejected') throw put.reason
      if (tail === this.#loaded) this.#write(() => tail.release(size, chains, times))
    }
  }

  #tail(): Tail {
    this.#loaded ??= new Tail(this.#ports.store)
    return this.#loaded
  }

  #reader(): LogReader {
    return new LogReader(this.#ports, () => this.#tail())
  }

  /** A write that fails may have committed, so the tail is then read again from the store. */
  #write(change: () => void): void {
    try {
      change()
    } catch (error) {
      this.#loaded = undefined
      throw error
    }
  }

  #requireSize(size: number): void {
    const held = this.#tail().size
    if (size > held) throw new EgretError('not_found', 'beyond_log', `The log has ${held} records, not ${size}.`)
  }
}

/** Confirms everything, so that the chains of a removed tenant stop sending. */
function discard(ranges: readonly ChainRange[]): ChainProgress[] {
  const ends = new Map<string, number>()
  for (const { chain, from, records } of ranges) ends.set(chain, Math.max(ends.get(chain) ?? 0, from + records.length))
  return Array.from(ends, ([chain, next]) => ({ chain, next }))
}
