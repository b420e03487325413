import { EMPTY_HISTORY, type SessionHistory } from '../core/policy/history.ts'
import { OriginMemory, type SeenAnchors } from '../core/reduce/origin.ts'
import type { SessionStore } from './ports.ts'

const HISTORY = 'history'
const SEEN_ANCHORS = 'sightings:'

/** What a session has done and seen. Changes are made inside a transaction, and write only what is new. */
export class SessionContextStore {
  readonly #store: SessionStore
  #history: SessionHistory | undefined
  #origins: { memory: OriginMemory; stored: number } | undefined

  constructor(store: SessionStore) {
    this.#store = store
  }

  get history(): SessionHistory {
    this.#history ??= this.#store.getState<SessionHistory>(HISTORY) ?? EMPTY_HISTORY
    return this.#history
  }

  set history(history: SessionHistory) {
    if (history === this.history) return
    this.#store.putState(HISTORY, history === EMPTY_HISTORY ? undefined : history)
    this.#history = history
  }

  get origins(): OriginMemory {
    return this.#loadOrigins().memory
  }

  /** The tokens of all that the user has named. */
  get requestTokens(): string[] {
    return this.#store.listStates<SeenAnchors>(SEEN_ANCHORS).flatMap(([, { request = [] }]) => request)
  }

  learn(seenAnchors: SeenAnchors): void {
    const origins = this.#loadOrigins()
    const novel = origins.memory.novel(seenAnchors)
    if (novel === null) return
    // Padded, so that listing by name replays them in the order that they were seen.
    this.#store.putState(SEEN_ANCHORS + String(origins.stored++).padStart(8, '0'), novel)
    origins.memory.add(novel)
  }

  eraseOrigins(): void {
    for (const [name] of this.#store.listStates(SEEN_ANCHORS)) this.#store.putState(name, undefined)
    this.#origins = undefined
  }

  reset(): void {
    this.history = EMPTY_HISTORY
    this.eraseOrigins()
  }

  forget(): void {
    this.#history = undefined
    this.#origins = undefined
  }

  #loadOrigins(): { memory: OriginMemory; stored: number } {
    if (this.#origins) return this.#origins
    const earlier = this.#store.listStates<SeenAnchors>(SEEN_ANCHORS).map(([, seenAnchors]) => seenAnchors)
    this.#origins = { memory: new OriginMemory(earlier), stored: earlier.length }
    return this.#origins
  }
}
