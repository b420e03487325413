// Bounds the work that one tenant's agents have under way in this isolate, which other tenants share.
import { SECOND } from '../core/duration.ts'

/** A request takes one place, and one more for each of these in its body. */
const BYTES_PER_PLACE = 64 * 1024
/** The runtime ends a request whose client has left without a word, so a place must also lapse by itself. */
const LAPSE_MS = 30 * SECOND

interface Seat {
  places: number
  lapsesAt: number
}

/** Frees a request's places. */
export interface Leave {
  (): void
  /** Counts the body again, now that its real size is known. False where there is no room for it. */
  recount(bodyBytes: number): boolean
}

function placesFor(bodyBytes: number): number {
  return 1 + Math.floor(bodyBytes / BYTES_PER_PLACE)
}

export class InFlight {
  /** Oldest first. */
  readonly #seats = new Set<Seat>()
  #taken = 0

  /** The function that frees the request's places, or null where there is no room. A lone request always fits. */
  enter(bodyBytes: number, limit: number, now: number): Leave | null {
    for (const seat of this.#seats) {
      if (seat.lapsesAt > now) break
      this.#free(seat)
    }
    const seat = { places: placesFor(bodyBytes), lapsesAt: now + LAPSE_MS }
    if (this.#taken > 0 && this.#taken + seat.places > limit) return null
    this.#seats.add(seat)
    this.#taken += seat.places
    const recount = (bytes: number): boolean => this.#grow(seat, placesFor(bytes) - seat.places, limit)
    return Object.assign(() => this.#free(seat), { recount })
  }

  #grow(seat: Seat, more: number, limit: number): boolean {
    if (more <= 0 || !this.#seats.has(seat)) return true
    if (this.#seats.size > 1 && this.#taken + more > limit) return false
    seat.places += more
    this.#taken += more
    return true
  }

  #free(seat: Seat): void {
    if (this.#seats.delete(seat)) this.#taken -= seat.places
  }
}
