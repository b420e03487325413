// The Ledger's ports in memory. Values are copied in and out, as real storage would.
import type { Signer } from '../../src/core/crypto/ed25519.ts'
import { Ledger } from '../../src/ledger/ledger.ts'
import type {
  Archived,
  ArchivedChain,
  Fork,
  LedgerStore,
  LogBucket,
  Period,
  Segment,
  TileTimes,
} from '../../src/ledger/ports.ts'

class MemoryLedgerStore implements LedgerStore {
  rowsWritten = 0
  readonly segments = new Map<number, Segment>()
  readonly times = new Map<number, TileTimes>()
  readonly #chains = new Map<string, ArchivedChain>()
  readonly #forks = new Map<string, Fork>()
  #archived: Archived | undefined
  #wiped = false

  archived() {
    return structuredClone(this.#archived)
  }

  segmentsAfter(index: number) {
    const live = [...this.segments.values()].filter(({ end }) => end > index)
    return structuredClone(live.sort((a, b) => a.start - b.start))
  }

  putSegments(segments: readonly Segment[]) {
    for (const segment of segments) this.segments.set(segment.slot, structuredClone(segment))
    this.rowsWritten += segments.length
  }

  putArchived(archived: Archived, chains: ReadonlyMap<string, ArchivedChain>, times: readonly TileTimes[]) {
    this.putTileTimes(times)
    this.#archived = structuredClone(archived)
    for (const [name, chain] of chains) this.#chains.set(name, structuredClone(chain))
    this.rowsWritten += 1 + chains.size
  }

  putTileTimes(times: readonly TileTimes[]) {
    for (const one of times) this.times.set(one.tile, one)
    this.rowsWritten += times.length
  }

  firstTimedTile() {
    return this.times.size > 0 ? Math.min(...this.times.keys()) : undefined
  }

  tilesMeeting({ since, until }: Period, { before, first, limit }: Parameters<LedgerStore['tilesMeeting']>[1]) {
    const met = [...this.times.values()].filter(
      (one) => one.tile < before && one.latest >= since && one.earliest < until,
    )
    return met
      .map(({ tile }) => tile)
      .sort((a, b) => (first === 'oldest' ? a - b : b - a))
      .slice(0, limit)
  }

  chain(name: string) {
    return structuredClone(this.#chains.get(name))
  }

  chainsAfter(after: string, limit: number) {
    const names = [...this.#chains.keys()].filter((name) => name > after)
    return names.sort().slice(0, limit)
  }

  putFork(fork: Fork) {
    if (!this.#forks.has(fork.chain)) this.#forks.set(fork.chain, fork)
  }

  forks(limit: number) {
    return [...this.#forks.values()].slice(0, limit)
  }

  countForks() {
    return this.#forks.size
  }

  wipe() {
    for (const table of [this.segments, this.times, this.#chains, this.#forks]) table.clear()
    this.#archived = undefined
    this.#wiped = true
  }

  isWiped() {
    return this.#wiped
  }
}

class MemoryBucket implements LogBucket {
  readonly files = new Map<string, Uint8Array>()
  reads = 0

  async get(path: string) {
    this.reads++
    return this.files.get(path)?.slice() ?? null
  }

  async put(path: string, bytes: Uint8Array) {
    const held = this.files.get(path)
    if (held && Buffer.compare(held, bytes) !== 0) throw new Error(`${path} was written again with other bytes.`)
    this.files.set(path, bytes.slice())
  }

  async clear() {
    this.files.clear()
  }
}

/** A new `Ledger` over the same `ports` is the object after a restart. */
export function memoryLedger(tenant: string, signer: Signer) {
  const ports = { store: new MemoryLedgerStore(), bucket: new MemoryBucket(), signer: async () => signer }
  return { ledger: new Ledger(tenant, ports), ports }
}
