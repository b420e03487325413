// Checks what witnesses have signed against the log that the gateway shows.
import { fromBase64 } from '../crypto/base64.ts'
import { verifyConsistency } from '../crypto/merkle.ts'
import { isoTime, MINUTE } from '../duration.ts'
import type { WitnessedCheckpoint } from '../evidence/bundle.ts'
import { type Checkpoint, parseCheckpoint } from '../evidence/checkpoint.ts'
import {
  cosignedAt,
  findCosignature,
  parseWitnessKey,
  WITNESS_KEY_FAULT,
  type WitnessKey,
} from '../evidence/cosignature.ts'
import { linesOf, misuse } from './inputs.ts'
import type { Audit, Witnessed } from './report.ts'

export interface WitnessOptions {
  /** Witnesses' verifier keys, from the witnesses themselves. A text may hold several, one on each line. */
  witnesses?: readonly string[] | undefined
  /** How many of them must have cosigned a record. By default, all. Keys with one name are one witness. */
  quorum?: number | undefined
}

export interface WitnessPolicy {
  keys: WitnessKey[]
  quorum: number
  /** Too few cosignatures are then no fault. */
  mayLag?: true
}

const MAX_KEYS = 100
const CLOCK_SKEW_MS = 5 * MINUTE

export function readWitnesses({ witnesses = [], quorum }: WitnessOptions): WitnessPolicy | undefined {
  if (witnesses.length === 0 && quorum === undefined) return undefined
  const lines = witnesses.flatMap(linesOf).filter((line) => !line.startsWith('#'))
  if (lines.length === 0 || lines.length > MAX_KEYS) misuse('witnesses', `Expected 1 to ${MAX_KEYS} witnesses' keys.`)
  const keys = lines.map(
    (line, at) => parseWitnessKey(line) ?? misuse('witnesses', `Key ${at + 1} ${WITNESS_KEY_FAULT}.`),
  )
  // A cosignature does not cover its signer's name, so one could be counted under both.
  if (keys.some((a) => keys.some((b) => a.publicKey === b.publicKey && a.name !== b.name))) {
    misuse('witnesses', 'Two witnesses have the same key.')
  }
  const { size } = new Set(keys.map(({ name }) => name))
  const needed = quorum ?? size
  if (!Number.isInteger(needed) || needed < 1 || needed > size) misuse('quorum', `It must be from 1 to ${size}.`)
  return { keys, quorum: needed }
}

/** Give it the checkpoints first, and then the records in the log's order. */
export class Witnesses {
  readonly #audit: Audit
  readonly #policy: WitnessPolicy
  /** Every cosignature that holds, the earliest first. */
  readonly #cosigned: Witnessed['cosignatures'] = []
  /** The time by which a quorum had seen the records below `size`. */
  #seen = { size: 0, by: Infinity }
  #covered = 0
  #newer = 0
  #maxDelay = 0

  constructor(audit: Audit, policy: WitnessPolicy) {
    this.#audit = audit
    this.#policy = policy
  }

  /** `older` are tied to `head` by their proofs, so the log's own signature on them adds nothing. */
  async read(head: Checkpoint, older: readonly WitnessedCheckpoint[] = []): Promise<void> {
    await this.#add(head)
    for (const { checkpoint: note, proof } of older) {
      const checkpoint = parseCheckpoint(note)
      if (checkpoint?.origin !== head.origin || !verifyConsistency(checkpoint, proof.map(fromBase64), head)) {
        this.#fault('log_forked', 'The log does not continue a checkpoint that it gives as cosigned.')
      } else await this.#add(checkpoint)
    }
    this.#cosigned.sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
  }

  see(index: number, at: number): void {
    if (index >= this.#seen.size) this.#seen = this.#seenBy(index)
    const { by } = this.#seen
    if (by === Infinity) this.#newer++
    else {
      this.#covered++
      this.#maxDelay = Math.max(this.#maxDelay, by - at)
      if (at > by + CLOCK_SKEW_MS) {
        this.#fault(
          'dated_after_cosignature',
          `Witnesses had seen it by ${isoTime(by)}, before its own time.`,
          'body.at',
        )
      }
    }
  }

  finish(): Witnessed {
    const { quorum, mayLag } = this.#policy
    const cosignatures = this.#cosigned
    const reach = new Map<string, number>()
    for (const { witness, size } of cosignatures) reach.set(witness, Math.max(size, reach.get(witness) ?? 0))
    const size = [...reach.values()].sort((a, b) => b - a)[quorum - 1] ?? 0
    this.#audit.ran('witnesses')
    if (reach.size < quorum && !mayLag) {
      const message = `${reach.size} of the witnesses given cosigned this log, and the quorum is ${quorum}.`
      this.#audit.fault('witnesses', 'quorum_not_met', 'checkpoint', message, null)
    } else if (this.#newer > 0) {
      const message = `Records from index ${size} on are newer than what the witnesses cosigned, and rest on the gateway's word. Export with quorum=${quorum} to end where they do.`
      this.#audit.undecided('witnesses', 'not_cosigned_yet', message)
    }
    const max_delay_seconds = this.#covered > 0 ? Math.ceil(this.#maxDelay / 1000) : null
    return { quorum, size, newer_records: this.#newer, max_delay_seconds, cosignatures }
  }

  async #add(checkpoint: Checkpoint): Promise<void> {
    const { size, text } = checkpoint
    for (const key of this.#policy.keys) {
      const found = findCosignature(checkpoint, key)
      const time = found && (await cosignedAt(text, found, key))
      if (time === null)
        this.#fault('cosignature_invalid', `The cosignature of ${key.name} does not fit its checkpoint.`)
      else if (time !== undefined && !this.#cosigned.some((one) => one.witness === key.name && one.size === size)) {
        this.#cosigned.push({ witness: key.name, size, at: isoTime(time) })
      }
    }
  }

  /** The quorum's last member sets the time, so fewer than a quorum cannot make a record look older. */
  #seenBy(index: number): { size: number; by: number } {
    const names = new Set<string>()
    let size = Infinity
    for (const one of this.#cosigned) {
      if (one.size <= index) continue
      size = Math.min(size, one.size)
      if (names.add(one.witness).size === this.#policy.quorum) return { size, by: Date.parse(one.at) }
    }
    return { size: Infinity, by: Infinity }
  }

  #fault(code: string, message: string, field = 'checkpoint'): void {
    this.#audit.fault('witnesses', code, field, message)
  }
}
