import type { Digest } from '../crypto/hash.ts'
import { type DecisionEntry, type RecordBody, TENANT_CHAIN } from '../evidence/record.ts'
import { parseActionId } from '../ids.ts'
import { afterRelease, EMPTY_HISTORY, mayHaveRun, OpenReleases, type SessionHistory } from '../policy/history.ts'
import { type ActionEntry, Actions } from './actions.ts'
import type { Counts } from './counts.ts'
import type { Publication } from './publication.ts'
import type { Audit } from './report.ts'
import { Rulings } from './rulings.ts'
import type { Verdicts } from './verdicts.ts'

interface Chain {
  name: string
  /** Above 0 where a range begins in the middle of the chain. */
  first: number
  next: number
  head: Digest | null
  at: number
  /** Both are from its `open`, where the bundle has that. */
  agent: string | undefined
  idleResetMs: number | undefined
  /** The format of its newest record. */
  v: number
  isClosed: boolean
  history: SessionHistory | null
  releases: OpenReleases
  instructions: Digest | undefined
  /** Fingerprints of the chain's hashes. A list is smaller, and becomes a set when a caller first claims one. */
  issued: number[] | Set<number>
}

interface Judges {
  verdicts: Verdicts
  publication: Publication | null
}

/** Follows every chain: its links, the order of its records, and the context that they build up. */
export class Chains {
  readonly #audit: Audit
  readonly #counts: Counts
  readonly #judges: Judges
  readonly #actions: Actions
  readonly #rulings: Rulings
  readonly #startsMidLog: boolean
  readonly #chains = new Map<string, Chain>()

  constructor(audit: Audit, counts: Counts, judges: Judges, startsMidLog: boolean) {
    this.#audit = audit
    this.#counts = counts
    this.#judges = judges
    this.#actions = new Actions(audit, counts, judges.publication)
    this.#rulings = new Rulings(counts)
    this.#startsMidLog = startsMidLog
  }

  /** `hash` is the chain's hash after this record. */
  add(body: RecordBody, hash: Digest, at: number): void {
    const chain = this.#chains.get(body.chain) ?? this.#begin(body)
    this.#audit.ran('chains')
    if (body.position !== chain.next) {
      this.#fault('position_out_of_order', 'position', `Position ${body.position} stands where ${chain.next} is due.`)
    } else if (body.prev !== chain.head) this.#fault('link_broken', 'prev', 'It is not the hash of the record before.')
    if (at < chain.at) this.#fault('time_reversed', 'at', 'It is earlier than the record before.')
    if (!isInPlace(body, chain)) this.#fault('record_misplaced', 'type', `No ${body.type} record can stand here.`)
    // After a record of format 1, idleness alone empties the history. After a later one, only a `reset` does.
    if (chain.v === 1 && at - chain.at >= (chain.idleResetMs ?? Number.NaN)) chain.history = EMPTY_HISTORY
    if (body.v < chain.v) this.#fault('record_misplaced', 'v', 'It is of an earlier format than the record before.')

    this.#apply(chain, body, at)
    chain.next = body.position + 1
    chain.head = hash
    chain.at = at
    chain.v = body.v
    if (Array.isArray(chain.issued)) chain.issued.push(fingerprint(hash))
    else chain.issued.add(fingerprint(hash))
  }

  finish(): void {
    this.#actions.finish()
    this.#rulings.finish()
  }

  /** As `finish`, for a log that goes on. It may be called again. */
  settle(endedBy: number): void {
    this.#actions.settle(endedBy)
  }

  #begin({ chain: name, position, prev }: RecordBody): Chain {
    const first = this.#startsMidLog ? position : 0
    const chain: Chain = {
      name,
      first,
      next: first,
      head: first > 0 ? prev : null,
      at: Number.NEGATIVE_INFINITY,
      agent: undefined,
      idleResetMs: undefined,
      v: 0,
      isClosed: false,
      releases: new OpenReleases(),
      history: first > 0 ? null : EMPTY_HISTORY,
      instructions: undefined,
      issued: [],
    }
    this.#chains.set(name, chain)
    return chain
  }

  #apply(chain: Chain, body: RecordBody, at: number): void {
    if (body.type === 'open') {
      const { sessions } = this.#counts
      chain.agent = body.agent
      chain.idleResetMs = body.idle_reset_ms
      sessions.opened++
      if (body.stated.includes('task')) sessions.with_task++
      if (body.stated.includes('grant')) sessions.with_grant++
    } else if (body.type === 'decision') this.#decide(chain, body, at)
    else if (body.type === 'close') chain.isClosed = true
    else if (body.type === 'admin') this.#judges.publication?.publish(body, at)
    else if (body.type === 'reset') this.#reset(chain, body.idle_ms, at)
    else if (body.type !== 'request') this.#advance(chain, body, at)
  }

  #reset(chain: Chain, idleMs: number, at: number): void {
    if (chain.first === 0 && (chain.idleResetMs === undefined || at - chain.at < idleMs)) {
      this.#fault('record_misplaced', 'type', 'Only a standing session that was idle that long is reset.')
    }
    chain.history &&= EMPTY_HISTORY
  }

  /** In format 1 a release enters the history for good. Later, it stays only if the call may have run. */
  #advance(chain: Chain, body: RecordBody<ActionEntry>, at: number): void {
    this.#rulings.advance(body)
    const release = this.#actions.advance(body, at, (id) => isDecidedBefore(id, chain))
    if (!release || !chain.history) return
    const { tool, classification, v } = release
    if (v > 1 && body.type !== 'amendment')
      chain.releases.change(tool, classification, body.type === 'release' ? 1 : -1)
    const enters = body.type === 'outcome' || body.type === 'amendment' ? v > 1 && mayHaveRun(body) : v === 1
    if (enters) chain.history = afterRelease(chain.history, tool, classification)
  }

  #decide(chain: Chain, decision: RecordBody<DecisionEntry>, at: number): void {
    const { action, inputs, claimed_prev_hash, instructions_hash } = decision
    if (inputs.agent !== (chain.agent ?? inputs.agent)) {
      this.#audit.fault('context', 'context_mismatch', 'body.inputs.agent', "It is not the session's agent.")
    }
    this.#rulings.decided(decision)
    this.#actions.decided(
      decision,
      chain.name,
      this.#judges.verdicts.judge(decision, chain.history && chain.releases.addedTo(chain.history)),
    )
    this.#judges.publication?.use(decision, at, this.#audit.line ?? 0)
    if (claimed_prev_hash !== undefined && chain.first === 0) {
      if (Array.isArray(chain.issued)) chain.issued = new Set(chain.issued)
      if (!chain.issued.has(fingerprint(claimed_prev_hash))) this.#audit.find('prev_hash_never_issued', action)
    }
    if (instructions_hash === undefined) return
    this.#counts.instructions.stated++
    if ((chain.instructions ?? instructions_hash) !== instructions_hash) this.#counts.instructions.changes++
    chain.instructions = instructions_hash
  }

  #fault(code: string, field: string, message: string): void {
    this.#audit.fault('chains', code, `body.${field}`, message)
  }
}

function isInPlace({ type, position, v }: RecordBody, { name, isClosed }: Chain): boolean {
  if (name === TENANT_CHAIN || type === 'admin') return name === TENANT_CHAIN && type === 'admin'
  if (position === 0 || type === 'open') return position === 0 && type === 'open'
  return !isClosed || type === 'outcome' || type === 'amendment' || (type === 'answer' && v > 1)
}

function isDecidedBefore(id: string, { name, first }: Chain): boolean {
  const place = parseActionId(id)
  return place?.locator === name && place.position < first
}

/** 45 bits that depend on every digit, in place of a string for each record. A forged match only hides a finding. */
function fingerprint(hash: Digest): number {
  let high = 0
  let low = 0
  for (let at = 0; at < hash.length; at++) {
    high = (Math.imul(high, 16777619) + hash.charCodeAt(at)) | 0
    low = (Math.imul(low, 31) + hash.charCodeAt(at)) | 0
  }
  return high * 8192 + (low & 8191)
}
