import type { CosignedHead, WitnessingState, WitnessingStore } from '../ledger/witnessing/ports.ts'

const STATE = 'witnessing'
const HISTORY = 'cosigned/'

const historyKey = (size: number): string => HISTORY + String(size).padStart(16, '0')

/** In the Ledger object's key-value storage, so that a tenant with no witnesses has no table for them. */
export class KvWitnessingStore implements WitnessingStore {
  readonly #storage: DurableObjectStorage
  /** Every append asks, so the answer is held in memory. */
  #isAbsent = false

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage
  }

  state(): WitnessingState | undefined {
    const state = this.#isAbsent ? undefined : this.#storage.kv.get<WitnessingState>(STATE)
    this.#isAbsent = state === undefined
    return state
  }

  put(state: WitnessingState, kept: readonly CosignedHead[] = []): void {
    const { kv } = this.#storage
    this.#isAbsent = false
    this.#storage.transactionSync(() => {
      kv.put(STATE, state)
      for (const head of kept) {
        const lines = { ...head.lines, ...kv.get<CosignedHead>(historyKey(head.size))?.lines }
        kv.put(historyKey(head.size), { ...head, lines })
      }
    })
  }

  historyAfter(size: number): CosignedHead[] {
    const entries = this.#storage.kv.list<CosignedHead>({ prefix: HISTORY, startAfter: historyKey(size) })
    return Array.from(entries, ([, head]) => head)
  }

  wipe(): void {
    this.#storage.transactionSync(() => {
      for (const { size } of this.historyAfter(0)) this.#storage.kv.delete(historyKey(size))
      this.#storage.kv.delete(STATE)
    })
  }
}
