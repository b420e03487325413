// Listens for an upstream's notices that one of its lists has changed.
import { MINUTE, SECOND } from '../../core/duration.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { Deadline } from '../deadline.ts'
import { breakerOf } from '../target.ts'
import { Connection } from './connection.ts'
import { OFFERS, type Offer } from './handshake.ts'
import type { Lister } from './lists.ts'

const HANDSHAKE_MS = 10 * SECOND
const RETRY_MS = { first: 2 * SECOND, longest: 5 * MINUTE }

export const changeNotice = (offer: Offer): string => `notifications/${offer}/list_changed`

/** Lasts until `stop`, and comes back after a break. It belongs to the request that started it. */
export class UpstreamWatch {
  readonly #lister: Lister
  readonly #onChange: (offer: Offer) => void
  readonly #ready = Promise.withResolvers<void>()
  #connection: Connection | undefined
  #timer: ReturnType<typeof setTimeout> | undefined
  #isStopped = false
  /** Resolves once the first attempt to listen has worked or failed. */
  readonly ready: Promise<void> = this.#ready.promise

  constructor(lister: Lister, onChange: (offer: Offer) => void) {
    this.#lister = lister
    this.#onChange = onChange
    this.#attempt(0)
  }

  stop(): void {
    this.#isStopped = true
    if (this.#timer !== undefined) clearTimeout(this.#timer)
    this.#connection?.close({ endsSession: true })
  }

  async #attempt(waitedMs: number): Promise<void> {
    const startedAt = Date.now()
    const mayAnnounce = await this.#listen(waitedMs > 0).catch(() => true)
    this.#ready.resolve()
    if (this.#isStopped) return
    this.#connection?.close({ endsSession: true })
    this.#connection = undefined
    const hasLasted = Date.now() - startedAt > RETRY_MS.longest
    const waitMs = hasLasted || waitedMs === 0 ? RETRY_MS.first : Math.min(2 * waitedMs, RETRY_MS.longest)
    if (mayAnnounce) this.#timer = setTimeout(() => this.#attempt(waitMs), waitMs)
  }

  /** Resolves when the stream ends, and with false where the server announces nothing. */
  async #listen(isReturn: boolean): Promise<boolean> {
    if (!breakerOf(this.#lister.target).isHealthy) return true
    const deadline = new Deadline(HANDSHAKE_MS)
    // A session has only one such stream, so this one is not shared.
    const connection = new Connection({ ...this.#lister, deadline, holder: '', sessions: new BoundedMap(1) })
    if (connection.known?.announces?.length === 0) return false
    this.#connection = connection
    const { announces, isModern } = await deadline.run(() => connection.handshake())
    if (announces.length === 0) return false

    const onListening = (): void => {
      this.#ready.resolve()
      // A change during the break was announced to no one.
      if (isReturn) announces.forEach(this.#onChange)
    }
    connection.onNotification = ({ method }) => {
      if (method === 'notifications/subscriptions/acknowledged') onListening()
      for (const offer of OFFERS) if (method === changeNotice(offer)) this.#onChange(offer)
    }
    if (isModern) {
      const notifications = Object.fromEntries(announces.map((offer) => [`${offer}ListChanged`, true]))
      await connection.request('subscriptions/listen', { notifications })
      return true
    }
    const ended = Promise.withResolvers<true>()
    if (!(await connection.listen(() => ended.resolve(true)))) return false
    onListening()
    return ended.promise
  }
}
