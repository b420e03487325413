// Sends the log's checkpoint to its witnesses, in rounds that an alarm starts. No append or call waits for one.
import type { Witness } from '../../core/config/witnesses.ts'
import { toBase64 } from '../../core/crypto/base64.ts'
import { DAY, MINUTE, SECOND } from '../../core/duration.ts'
import { type Checkpoint, parseCheckpoint, signNote } from '../../core/evidence/checkpoint.ts'
import { TENANT_CHAIN } from '../../core/evidence/record.ts'
import type { ChainRange } from '../sequence.ts'
import type { CosignedHead, WitnessingPorts, WitnessingState } from './ports.ts'
import { type Submitted, submit } from './submit.ts'

/** Witnesses serve many logs, so a busy one does not ask more often than this. */
const ROUND_INTERVAL_MS = 10 * SECOND
const LONGEST_PAUSE_MS = 10 * MINUTE

const dayOf = (time: number): number => Math.floor(time / DAY)

export class WitnessRounds {
  readonly #tenant: string
  readonly #ports: WitnessingPorts

  constructor(tenant: string, ports: WitnessingPorts) {
    this.#tenant = tenant
    this.#ports = ports
  }

  /**
   * Follows every append. The log learns that there are witnesses from its own `config.written` records, so a tenant
   * with none is never looked up. If this fails, so does the append, and its records come again.
   */
  async appended(ranges: readonly ChainRange[]): Promise<void> {
    const { store } = this.#ports
    const written = ranges
      .flatMap(({ chain, records }) => (chain === TENANT_CHAIN ? records : []))
      .map((record) => JSON.parse(record))
      .filter(({ event }) => event === 'config.written')
    const state = store.state()
    if (state ? written.length > 0 : written.some(({ data }) => data.witnesses)) {
      const before = state ?? { v: 1, tenant: this.#tenant, witnesses: {}, heads: [], lastRoundAt: 0, changes: 0 }
      store.put({ ...before, changes: before.changes + 1 })
    }
    await this.#schedule()
  }

  /** Every witness that is behind, and not in a pause, gets the same checkpoint. */
  async run(): Promise<void> {
    const ports = this.#ports
    const { changes = 0, lastRoundAt = 0 } = ports.store.state() ?? {}
    // An append that came as the last round began has asked for this one too soon.
    if (changes === 0 && ports.now() < lastRoundAt + ROUND_INTERVAL_MS) return this.#schedule()
    const { witnesses, logKey } = await ports.settings()
    const { size, note } = await ports.head()
    const { text, origin, root } = parseCheckpoint(note) as Checkpoint
    const sent = { size, note: note + (await signNote(logKey, origin, text)) }
    const at = ports.now()
    const state = this.#update((state) => adopt(state, witnesses, changes, at))
    await Promise.all(
      witnesses.map(async (witness) => {
        const progress = state?.witnesses[witness.key]
        if (!progress || progress.size >= size || (progress.failure?.retryAt ?? 0) > at) return
        const result = await submit(ports, witness, sent, progress.size)
        if ('failure' in result) ports.failed(witness.key.split('+')[0] as string, result.failure)
        const head = { size, root: toBase64(root), at, lines: {} }
        this.#update((state) => record(state, witness.key, head, result, ports.now()))
      }),
    )
    await this.#schedule()
  }

  async #schedule(): Promise<void> {
    const ports = this.#ports
    const state = ports.store.state()
    if (!state) return
    if (state.changes > 0) return ports.wakeAt(ports.now())
    const behind = Object.values(state.witnesses).filter(({ size }) => size < ports.size())
    if (behind.length === 0) return
    const ready = Math.min(...behind.map(({ failure }) => failure?.retryAt ?? 0))
    await ports.wakeAt(Math.max(ready, state.lastRoundAt + ROUND_INTERVAL_MS, ports.now()))
  }

  /** Reads the state afresh, since appends and a wipe go on while a witness signs. */
  #update(change: (state: WitnessingState) => void): WitnessingState | undefined {
    const { store, now } = this.#ports
    const state = store.state()
    if (!state) return undefined
    change(state)
    const latest = new Set(Object.values(state.witnesses).map(({ size }) => size))
    // The last heads of each day are kept, because only an old cosignature shows that a record is old.
    const isKept = ({ size, at }: CosignedHead): boolean =>
      !latest.has(size) && (dayOf(at) < dayOf(now()) || size > Math.max(...latest))
    store.put({ ...state, heads: state.heads.filter(({ size }) => latest.has(size)) }, state.heads.filter(isKept))
    return state
  }
}

/** A change to the tenant file ends every pause, as it may be the cure. */
function adopt(state: WitnessingState, witnesses: readonly Witness[], changes: number, at: number): void {
  const entries = witnesses.map(({ key }) => {
    const progress = state.witnesses[key] ?? { size: 0 }
    return [key, changes > 0 ? { ...progress, failure: undefined } : progress]
  })
  state.witnesses = Object.fromEntries(entries)
  state.changes -= changes
  state.lastRoundAt = at
}

function record(state: WitnessingState, key: string, sent: CosignedHead, result: Submitted, now: number): void {
  const before = state.witnesses[key] ?? { size: 0 }
  if ('failure' in result) {
    const count = (before.failure?.count ?? 0) + 1
    const pause = Math.min(ROUND_INTERVAL_MS * 2 ** (count - 1), LONGEST_PAUSE_MS)
    const retryAt = Math.max(now + pause, result.until ?? 0)
    state.witnesses[key] = { ...before, failure: { code: result.failure, count, retryAt } }
    return
  }
  state.witnesses[key] = { size: sent.size, cosignedAt: result.at }
  const head = state.heads.find(({ size }) => size === sent.size) ?? sent
  if (head === sent) state.heads.push(head)
  head.lines[key] = result.line
}
