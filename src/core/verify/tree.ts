import { fromBase64 } from '../crypto/base64.ts'
import {
  Frontier,
  type Hash,
  type Sha256,
  type Span,
  sameHash,
  subtreesOf,
  type TreeHead,
  verifyConsistency,
  verifyInclusion,
} from '../crypto/merkle.ts'
import type { HeaderLine, RecordLine } from '../evidence/bundle.ts'
import type { Audit } from './report.ts'

/** Ties a bundle's records to its checkpoint, and that checkpoint to one that was saved earlier. */
export class Tree {
  readonly #audit: Audit
  readonly #header: HeaderLine
  readonly #head: TreeHead
  readonly #saved: TreeHead | undefined
  readonly #frontier: Frontier
  /** The root of the bundle's tree at the saved checkpoint's size, if it passed through that size. */
  #rootThen: Hash | undefined
  #next = 0

  constructor(audit: Audit, header: HeaderLine, head: TreeHead, saved: TreeHead | undefined, sha256: Sha256) {
    this.#audit = audit
    this.#header = header
    this.#head = head
    this.#saved = saved
    this.#frontier = new Frontier(sha256)
    if (saved?.size === 0) this.#rootThen = this.#frontier.root()
    if (saved?.size === head.size) this.#rootThen = head.root
    if (header.scope !== 'range') return
    this.#cover({ start: 0, end: header.from }, header.before)
    this.#next = header.from
  }

  add({ index, proof }: RecordLine, leaf: Hash): void {
    const isSession = this.#header.scope === 'session'
    if (isSession ? index < this.#next : index !== this.#next) {
      this.#audit.fault('tree', 'index_out_of_order', 'index', `Record ${index} stands where ${this.#next} is due.`)
    }
    this.#next = index + 1
    if (isSession ? !verifyInclusion(leaf, index, (proof ?? []).map(fromBase64), this.#head) : proof) {
      this.#audit.fault('tree', 'proof_invalid', 'proof', 'The proof does not put this record in the log.')
    }
    if (!isSession) this.#push(leaf, 1)
  }

  finish(): void {
    const header = this.#header
    const frontier = this.#frontier
    const { size, root } = this.#head
    this.#audit.ran('tree')
    const end = header.scope === 'range' ? header.to : size
    if (header.scope !== 'session' && frontier.size !== end) {
      this.#audit.fault('tree', 'size_mismatch', null, `The records end at ${frontier.size}, not at ${end}.`)
    } else if (header.scope !== 'session') {
      if (header.scope === 'range') this.#cover({ start: end, end: size }, header.after)
      if (frontier.size !== size || !sameHash(frontier.root(), root)) {
        this.#audit.fault('tree', 'root_mismatch', null, 'The records are not the ones that the checkpoint signs.')
      }
    }
    if (this.#saved) this.#compare(this.#saved)
  }

  #compare(saved: TreeHead): void {
    const { consistency } = this.#header
    const refuse = (code: string, message: string): void =>
      this.#audit.fault('saved_checkpoint', code, 'checkpoint', message, null)
    const agrees = this.#rootThen
      ? sameHash(this.#rootThen, saved.root)
      : consistency?.from === saved.size
        ? verifyConsistency(saved, consistency.proof.map(fromBase64), this.#head)
        : undefined
    if (saved.size > this.#head.size) {
      const sizes = `The saved checkpoint has ${saved.size} records and this log ${this.#head.size}`
      refuse('log_cut', `${sizes}: its end was cut off, or the bundle is the older of the two.`)
    } else if (agrees === false) {
      refuse('log_forked', 'The log does not begin with the records of the saved checkpoint.')
    } else if (agrees === undefined) {
      const message = `To compare a partial bundle with the saved checkpoint, export it with extends=${saved.size}.`
      this.#audit.undecided('saved_checkpoint', 'checkpoint_not_covered', message)
    }
  }

  /** With too few hashes the tree stays short, which `finish` reports. */
  #cover(span: Span, hashes: readonly string[]): void {
    for (const [at, { start, end }] of subtreesOf(span).entries()) {
      const hash = hashes[at]
      if (hash !== undefined) this.#push(fromBase64(hash), end - start)
    }
  }

  #push(hash: Hash, width: number): void {
    this.#frontier.push(hash, width)
    if (this.#frontier.size === this.#saved?.size) this.#rootThen ??= this.#frontier.root()
  }
}
