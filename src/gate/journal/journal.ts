import { SECOND } from '../../core/duration.ts'
import type { RecordDetail } from '../../core/evidence/record.ts'
import { Alarm, type Clock } from '../clock.ts'
import { type ChainName, type Draft, extendChain, type Head, headAfter } from './chain.ts'
import type { Confirmation } from './message.ts'
import { LOG_BACKOFF, Outbox, type Sender } from './outbox.ts'
import type { DetailedCommit, JournalStore, Notices } from './store.ts'

export interface JournalPorts {
  store: JournalStore
  clock: Clock
  sender: Sender
}

/** The object that a journal lives in. They share its one alarm. */
export interface JournalOwner {
  /** When the owner next has work for the alarm, or `Infinity`. */
  nextDue(): number
  /** A transaction failed. It may or may not have committed, so whatever was cached must be read again. */
  forget(): void
}

export interface StoredRecord {
  position: number
  /** RFC 8785 text. */
  body: string
  /** Null once erased. */
  detail: RecordDetail | null
}

/** Long enough for a burst of calls to share one queue message. */
export const FLUSH_DELAY_MS = 400
/** A call that comes this long after the record before it is not part of a burst. */
const IDLE_MS = SECOND
/** How long the platform keeps an idle object in memory. */
const AWAKE_MS = 10 * SECOND
const MAX_COMMITS_READ = 1000

/** A detail that has lost a member has lost its salt too. It no longer fits its hash, and counts as erased. */
function whole(detail: RecordDetail | null | undefined): RecordDetail | null {
  return detail?.salt ? detail : null
}

/** One hash chain and its delivery. Sessions and tenants each keep one. */
export class Journal {
  readonly name: ChainName
  readonly #store: JournalStore
  readonly #clock: Clock
  readonly #owner: JournalOwner
  readonly #outbox: Outbox
  readonly #alarm: Alarm
  #head: Head | undefined
  #cancelFlush: (() => void) | undefined
  /** Where a call came after an idle spell and nothing has been sent since: whether it has ended. */
  #loneCall: 'running' | 'ended' | undefined
  /** The earliest time that the present transaction has asked to be woken. */
  #wakeAt: number = Number.POSITIVE_INFINITY

  constructor(name: ChainName, ports: JournalPorts, owner: JournalOwner) {
    this.name = name
    this.#store = ports.store
    this.#clock = ports.clock
    this.#owner = owner
    this.#outbox = new Outbox(name, ports, () => this.head.next)
    this.#alarm = new Alarm(ports.clock, () => Math.min(this.#outbox.nextDue(), owner.nextDue()))
  }

  get head(): Head {
    this.#head ??= headAfter(this.#store.last())
    return this.#head
  }

  /** The time that a record written now would carry. It never falls, even where the clock does. */
  now(): number {
    return Math.max(this.#clock.now(), this.head.at)
  }

  /** The first position that a destination has yet to confirm. Commits from there on must be kept. */
  get oldestUndelivered(): number {
    return this.#outbox.oldestNeeded
  }

  /** Runs `work` atomically. The alarm is set in the same transaction, so no crash leaves a record unwatched. */
  transaction(work: () => void): void {
    this.#guarded(() =>
      this.#store.transaction(() => {
        work()
        this.#alarm.ringBy(Math.min(this.#wakeAt, this.#outbox.nextDue()))
        this.#wakeAt = Number.POSITIVE_INFINITY
      }),
    )
    this.#flushSoon()
  }

  /** Appends records as one commit. Only inside `transaction`. An owner that keeps more in the row gives `insert`. */
  append(
    drafts: readonly Draft[],
    notices: Notices = {},
    at: number = this.now(),
    insert: (commit: DetailedCommit, head: Head) => void = (commit) => this.#store.insert(commit),
  ): Head {
    const position = this.head.next
    if (position > 0) this.#notePace(drafts, at - this.head.at)
    const { bodies, details, head } = extendChain(this.name, this.head, at, drafts)
    insert({ position, at, bodies, details, notices }, head)
    this.#head = head
    this.#outbox.expect(position, at, notices)
    return head
  }

  /** Makes sure that the alarm rings no later than `at`. Only inside `transaction`, which sets it once at its end. */
  wakeBy(at: number): void {
    this.#wakeAt = Math.min(this.#wakeAt, at)
  }

  confirm(confirmation: Confirmation): void {
    this.#guarded(() => {
      this.#outbox.confirm(confirmation)
      // An alarm that rings while the object is still awake stores the position once for many confirmations.
      if (!this.#alarm.ringsBy(this.#clock.now() + LOG_BACKOFF.first)) this.#outbox.settle()
      this.#alarm.ringBy(this.#outbox.nextDue())
    })
    this.#flushSoon()
  }

  /** The records of up to 1,000 commits from `from` on, ending before `to`. Purged ones are left out. */
  records(from: number, to: number = this.head.next): StoredRecord[] {
    return this.#store
      .detailedCommits(from, Math.max(0, Math.min(to - from, MAX_COMMITS_READ)))
      .flatMap(({ position, bodies, details }) =>
        bodies.map((body, index) => ({ position: position + index, body, detail: whole(details?.[index]) })),
      )
      .filter(({ position }) => position >= from && position < to)
  }

  /** The alarm's handler: the owner's work, then delivery. The platform retries only six times, so it sets itself. */
  async onAlarm(work: () => Promise<void> | void): Promise<void> {
    this.#alarm.forget()
    let pause = 0
    try {
      this.#guarded(() => this.#outbox.settle())
      await work()
    } catch (error) {
      pause = 5 * SECOND
      throw error
    } finally {
      await this.#outbox.flush()
      this.#alarm.reset(this.#clock.now() + pause, this.#nextCallsAlarm())
    }
  }

  /** Between calls that are far apart the alarm is kept near, since the next call would only have to set it again. */
  #nextCallsAlarm(): number {
    const now = this.#clock.now()
    const idleMs = now - this.head.at
    return idleMs >= AWAKE_MS && idleMs < LOG_BACKOFF.most ? now + LOG_BACKOFF.most : Number.POSITIVE_INFINITY
  }

  #notePace(drafts: readonly Draft[], idleMs: number): void {
    const has = (type: Draft['entry']['type']): boolean => drafts.some(({ entry }) => entry.type === type)
    if (has('decision')) this.#outbox.isSparse = idleMs >= LOG_BACKOFF.first
    if (idleMs >= IDLE_MS) this.#loneCall = 'running'
    if (this.#loneCall && (has('outcome') || has('hold'))) this.#loneCall = 'ended'
  }

  #guarded(write: () => void): void {
    try {
      write()
    } catch (error) {
      this.#head = undefined
      this.#outbox.forget()
      this.#alarm.forget()
      this.#owner.forget()
      throw error
    }
  }

  /**
   * An alarm costs a write, so it is only the backstop. The object is billed while its timer runs, so a call that
   * has nothing to share a message with is sent as soon as it ends.
   */
  #flushSoon(): void {
    const isUrgent = this.#loneCall === 'ended'
    if ((this.#cancelFlush && !isUrgent) || !this.#outbox.hasUnsent) return
    this.#cancelFlush?.()
    this.#cancelFlush = this.#clock.after(isUrgent ? 0 : FLUSH_DELAY_MS, () => {
      this.#cancelFlush = undefined
      this.#loneCall = undefined
      void this.#outbox.flush()
    })
  }
}
