// The chain is the outbox. A send proves nothing: each destination's position moves only when its consumer confirms.
import { HOUR, MINUTE, SECOND } from '../../core/duration.ts'
import type { Clock } from '../clock.ts'
import type { ChainName } from './chain.ts'
import { type Confirmation, INDEX, LOG, type OutboxMessage, packMessage } from './message.ts'
import type { JournalStore, Notices } from './store.ts'

/** What a destination has left unconfirmed for longer than it should. */
export interface Backlog {
  destination: string
  /** When the oldest unconfirmed record was written; null once the destination has caught up. */
  since: number | null
  /** When the chain sends again, and so reports again if it is still behind. */
  resendAt: number
}

export interface Sender {
  send(message: OutboxMessage): Promise<void>
  /** Makes lag visible to operators. It may be lost. */
  reportBacklog(name: ChainName, backlog: Backlog): void
}

/** The first unconfirmed position of the log, and of each other destination that has something waiting. */
type Positions = Record<string, number>

/** What this instance has sent. A restart forgets it, and sends again from the confirmed position. */
interface Flight {
  sentTo: number
  resendAt: number
}

/** The least and the most that a chain waits for a confirmation before it sends again. */
interface Backoff {
  first: number
  most: number
}

const STATE = 'outbox'
const COMMITS_PER_READ = 128
const MAX_POSITIONS_IN_FLIGHT = 4096
/** Well past the flush and the queue's wait for a batch, so that healthy delivery reports nothing. */
const OVERDUE_MS = 5 * SECOND
/** `first` is also how often a busy session's alarm rings, and is less than the 10 s after which an idle one sleeps. */
export const LOG_BACKOFF: Backoff = { first: 8 * SECOND, most: 30 * SECOND }
/** Where calls are further apart than `first`, this long a wait lets several of them share one alarm. */
const SPARSE_BACKOFF: Backoff = { first: LOG_BACKOFF.most, most: LOG_BACKOFF.most }
const OUTBOUND_BACKOFF: Backoff = { first: MINUTE, most: HOUR }

/** The log ignores repeats, so it is sent ahead. Others get one message at a time, which keeps them in order. */
function windowOf(destination: string): number {
  return destination === LOG ? MAX_POSITIONS_IN_FLIGHT : 1
}

export class Outbox {
  readonly #name: ChainName
  readonly #store: JournalStore
  readonly #clock: Clock
  readonly #sender: Sender
  readonly #end: () => number
  readonly #flights = new Map<string, Flight>()
  /** Whether the chain's calls come too far apart for its object to stay awake between them. */
  isSparse = false
  #cached: Positions | undefined
  /** The log's position in storage, while a later one is known only here. */
  #storedLog: number | undefined
  /** The commit whose age was last asked for, which is nearly always the next to be asked for too. */
  #dated: { position: number; at: number } | undefined

  constructor(name: ChainName, ports: { store: JournalStore; clock: Clock; sender: Sender }, end: () => number) {
    this.#name = name
    this.#store = ports.store
    this.#clock = ports.clock
    this.#sender = ports.sender
    this.#end = end
  }

  get #positions(): Positions {
    this.#cached ??= this.#store.getState<Positions>(STATE) ?? { [LOG]: 0 }
    return this.#cached
  }

  /** Drops what was read from storage, after a transaction that may not have committed. */
  forget(): void {
    this.#cached = undefined
    this.#storedLog = undefined
    this.#dated = undefined
  }

  /** Stores the log's position, which `confirm` keeps only in memory. */
  settle(): void {
    if (this.#storedLog !== undefined) this.#store.transaction(() => this.#save(this.#positions))
  }

  /** Notes a new commit, inside its transaction. */
  expect(position: number, at: number, notices: Notices): void {
    if (position === this.#positions[LOG]) this.#dated = { position, at }
    for (const destination of Object.keys(notices)) {
      if (this.#positions[destination] === undefined) this.#save({ ...this.#positions, [destination]: position })
    }
  }

  /** The first position that some destination may still need, or that a restart would send again. */
  get oldestNeeded(): number {
    return Math.min(...Object.values(this.#positions), this.#storedLog ?? Number.POSITIVE_INFINITY)
  }

  get hasUnsent(): boolean {
    return this.#waiting().some(([destination, from]) => {
      const sentTo = this.#flights.get(destination)?.sentTo ?? from
      return sentTo < Math.min(this.#endFor(destination), from + windowOf(destination))
    })
  }

  /** When the alarm must ring for delivery to go on even if every message and timer is lost. */
  nextDue(): number {
    const now = this.#clock.now()
    const unsent = now + this.#backoffOf(LOG).first
    const resends = this.#waiting().map(([destination]) => this.#flights.get(destination)?.resendAt ?? unsent)
    return Math.min(...resends, this.#storedLog === undefined ? Number.POSITIVE_INFINITY : now + LOG_BACKOFF.first)
  }

  /** Sends what is new, and again what is overdue. Never rejects: what fails is sent later. */
  async flush(): Promise<void> {
    const messages = this.#waiting().flatMap(([destination, from]) => this.#takeMessages(destination, from))
    for (const message of messages) await this.#sender.send(message).catch(() => undefined)
  }

  confirm(confirmation: Confirmation): void {
    const { destination, from, failed, retryAt = 0 } = confirmation
    const position = this.#positions[destination]
    if (position === undefined || from > position) return
    const wasOverdue = this.#ageAt(position) >= OVERDUE_MS
    const next = this.#advance(confirmation, position)
    const isCaughtUp = next === null || next === this.#end()
    if (isCaughtUp) {
      this.#flights.delete(destination)
    } else if (failed) {
      const resendAt = Math.max(this.#resendTime(destination, next, true), retryAt)
      this.#flights.set(destination, { sentTo: next + 1, resendAt })
    } else if (next === position) {
      return
    } else if (destination === LOG) {
      const sentTo = Math.max(next, this.#flights.get(destination)?.sentTo ?? next)
      this.#flights.set(destination, { sentTo, resendAt: this.#resendTime(destination, next) })
    } else {
      this.#flights.delete(destination)
    }
    // Any report was of the old position, so it is replaced or withdrawn even where newer records are still waiting.
    if (wasOverdue) this.#report(destination, isCaughtUp ? null : next)
  }

  /** Moves a destination on from `position`, and gives its new one: null where it has nothing more to wait for. */
  #advance({ destination, to, indexBehind }: Confirmation, position: number): number | null {
    const reached = Math.max(position, Math.min(to, this.#end()))
    if (destination === LOG) {
      if (reached === position) return position
      // Forgetting this costs only a repeat, which the log ignores, so it is not worth a write of its own.
      this.#storedLog ??= position
      this.#cached = { ...this.#positions, [LOG]: reached }
      // The index's position is only ever stored together with the log's, so no restart can skip these notices.
      if (indexBehind) this.#cached = { [INDEX]: position, ...this.#cached }
      return reached
    }
    const indexNext = reached < this.#endFor(INDEX) ? reached : null
    const next = destination === INDEX ? indexNext : this.#nextNotice(destination, reached)
    if (next !== position) {
      const { [destination]: _, ...others } = this.#positions
      this.#store.transaction(() => this.#save(next === null ? others : { ...others, [destination]: next }))
    }
    return next
  }

  /** The index is sent only what the log has confirmed. */
  #endFor(destination: string): number {
    return destination === INDEX ? (this.#positions[LOG] ?? 0) : this.#end()
  }

  #waiting(): [destination: string, from: number][] {
    return Object.entries(this.#positions).filter(([, from]) => from < this.#end())
  }

  #takeMessages(destination: string, confirmed: number): OutboxMessage[] {
    let flight = this.#flights.get(destination)
    if (flight === undefined || flight.resendAt <= this.#clock.now()) {
      flight = { sentTo: confirmed, resendAt: this.#resendTime(destination, confirmed) }
      this.#flights.set(destination, flight)
      if (this.#ageAt(confirmed) >= OVERDUE_MS) this.#report(destination, confirmed)
    }
    const messages: OutboxMessage[] = []
    const end = this.#endFor(destination)
    while (flight.sentTo < Math.min(end, confirmed + windowOf(destination))) {
      const commits = this.#store.commits(flight.sentTo, COMMITS_PER_READ).filter(({ position }) => position < end)
      const message = packMessage(this.#name, destination, flight.sentTo, commits)
      if (message.to <= flight.sentTo) break
      flight.sentTo = message.to
      messages.push(message)
    }
    return messages
  }

  /** `position` is the destination's oldest unconfirmed one, if it has any. */
  #report(destination: string, position: number | null): void {
    const now = this.#clock.now()
    const age = position === null ? 0 : this.#ageAt(position)
    const resendAt = this.#flights.get(destination)?.resendAt ?? now
    this.#sender.reportBacklog(this.#name, { destination, since: age >= OVERDUE_MS ? now - age : null, resendAt })
  }

  #backoffOf(destination: string): Backoff {
    if (destination === LOG) return this.isSparse ? SPARSE_BACKOFF : LOG_BACKOFF
    return destination === INDEX ? LOG_BACKOFF : OUTBOUND_BACKOFF
  }

  /** The wait grows with the age of the oldest record, so backing off needs no stored count. */
  #resendTime(destination: string, position: number, failed = false): number {
    const { first, most } = this.#backoffOf(destination)
    return this.#clock.now() + Math.min(most, Math.max(failed ? SECOND : first, this.#ageAt(position) / 4))
  }

  #ageAt(position: number): number {
    if (this.#dated?.position !== position) {
      const [commit] = position < this.#end() ? this.#store.commits(position, 1) : []
      this.#dated = commit && { position, at: commit.at }
    }
    return this.#dated ? this.#clock.now() - this.#dated.at : 0
  }

  #nextNotice(destination: string, from: number): number | null {
    for (let position = from; position < this.#end(); ) {
      for (const commit of this.#store.commits(position, COMMITS_PER_READ)) {
        if (commit.notices[destination]) return commit.position
        position = commit.position + commit.bodies.length
      }
    }
    return null
  }

  #save(positions: Positions): void {
    this.#cached = positions
    this.#storedLog = undefined
    this.#store.putState(STATE, positions)
  }
}
