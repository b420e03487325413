// What a session has done and seen. A change rides in the row of its commit, which saves a row of its own, and now
// and then the changes are moved to states of their own, so that waking reads few rows.

import { EMPTY_HISTORY, type SessionHistory } from '../../core/policy/history.ts'
import { OriginMemory, type SeenAnchors } from '../../core/reduce/origin.ts'
import type { RuleTargets } from '../tenant.ts'
import type { ContextChange, SessionStore } from './store.ts'

const HISTORY = 'history'
const SEEN_PREFIX = 'sightings:'
/** The first position whose row may hold a change that the states lack. Reading a change twice does no harm. */
const CHANGES_FROM = 'context_from'
const REMEMBERED = 'remembered'
/** Past this many, the oldest targets are forgotten, and so are held again. */
const MAX_REMEMBERED_TARGETS = 5000
const MAX_UNSAVED_POSITIONS = 512
/** A larger change would crowd its row, and is saved at once. */
const MAX_CHANGE_CHARS = 64 * 1024

interface Loaded {
  history: SessionHistory
  origins: OriginMemory
  /** How many states hold anchors. */
  saved: number
  /** The anchors that only rows hold. */
  unsaved: SeenAnchors[]
  changesFrom: number
}

/** Every method that changes something must run inside a transaction. */
export class SessionContext {
  readonly #store: SessionStore
  #loaded: Loaded | undefined

  constructor(store: SessionStore) {
    this.#store = store
  }

  /** The calls that have ended and may have run. */
  get history(): SessionHistory {
    return this.#state.history
  }

  get origins(): OriginMemory {
    return this.#state.origins
  }

  get hasOrigins(): boolean {
    return this.#state.saved + this.#state.unsaved.length > 0
  }

  /** The tokens of all that the user has named. */
  get requestTokens(): string[] {
    return [...new Set([...this.#savedAnchors(), ...this.#state.unsaved].flatMap(({ request = [] }) => request))]
  }

  /** The action whose approval is remembered, by target. Only a call that would be held reads it. */
  get remembered(): Map<string, string> {
    return new Map(this.#store.getState<[string, string][]>(REMEMBERED))
  }

  remember(rules: RuleTargets, action: string): void {
    const added = rules.flatMap(({ targets }) => targets.map((target) => [target, action]))
    this.#store.putState(REMEMBERED, [...this.remembered, ...added].slice(-MAX_REMEMBERED_TARGETS))
  }

  /** Takes in what is new, and gives it back for the row of the commit at `position` to keep. */
  change(
    position: number,
    seen: SeenAnchors[] = [],
    history: SessionHistory = this.history,
  ): ContextChange | undefined {
    const state = this.#state
    const novel = this.#learn(seen)
    const change = {
      history: history === state.history ? undefined : history,
      seen: novel.length > 0 ? novel : undefined,
    }
    state.history = history
    if (!change.history && !change.seen) return undefined
    const isDue = position - state.changesFrom >= MAX_UNSAVED_POSITIONS
    if (!isDue && JSON.stringify(change).length <= MAX_CHANGE_CHARS) return change
    this.save(position)
    return undefined
  }

  /** Takes in anchors that come with no commit. */
  learn(seen: SeenAnchors[]): void {
    if (this.#learn(seen).length > 0) this.#saveAnchors()
  }

  /** Puts everything into states, so that no row before `position` is needed. */
  save(position: number): void {
    const state = this.#state
    this.#saveAnchors()
    this.#store.putState(HISTORY, state.history === EMPTY_HISTORY ? undefined : state.history)
    if (position !== state.changesFrom) this.#store.putState(CHANGES_FROM, position)
    state.changesFrom = position
  }

  /** Remembered approvals go too. `next` is the position after the chain's last record. */
  forgetOrigins(next: number): void {
    this.#dropOrigins()
    this.save(next)
  }

  /** For a closed session whose rows are all being erased, so that nothing needs to be saved. */
  clear(): void {
    this.#dropOrigins()
    this.#state.history = EMPTY_HISTORY
    this.#store.putState(HISTORY, undefined)
  }

  forgetHistory(next: number): void {
    this.#state.history = EMPTY_HISTORY
    this.save(next)
  }

  /** Drops what was read from storage, after a transaction that may not have committed. */
  unload(): void {
    this.#loaded = undefined
  }

  #dropOrigins(): void {
    for (const [name] of this.#store.listStates(SEEN_PREFIX)) this.#store.putState(name, undefined)
    this.#store.putState(REMEMBERED, undefined)
    Object.assign(this.#state, { origins: new OriginMemory(), saved: 0, unsaved: [] })
  }

  #learn(seen: SeenAnchors[]): SeenAnchors[] {
    const { origins, unsaved } = this.#state
    return seen.flatMap((anchors) => {
      const novel = origins.novel(anchors)
      if (novel === null) return []
      origins.add(novel)
      unsaved.push(novel)
      return [novel]
    })
  }

  #savedAnchors(): SeenAnchors[] {
    return this.#store.listStates<SeenAnchors | SeenAnchors[]>(SEEN_PREFIX).flatMap(([, anchors]) => anchors)
  }

  #saveAnchors(): void {
    const state = this.#state
    // Padded, so that listing by name gives them in the order that they were seen.
    if (state.unsaved.length > 0)
      this.#store.putState(SEEN_PREFIX + String(state.saved).padStart(8, '0'), state.unsaved)
    state.saved += state.unsaved.length
    state.unsaved = []
  }

  get #state(): Loaded {
    if (this.#loaded) return this.#loaded
    const saved = this.#savedAnchors()
    const changesFrom = this.#store.getState<number>(CHANGES_FROM) ?? 0
    const changes = this.#store.contextChanges(changesFrom)
    const history =
      changes.findLast((change) => change.history)?.history ?? this.#store.getState<SessionHistory>(HISTORY)
    const origins = new OriginMemory(saved)
    this.#loaded = { history: history ?? EMPTY_HISTORY, origins, saved: saved.length, unsaved: [], changesFrom }
    this.#learn(changes.flatMap(({ seen = [] }) => seen))
    return this.#loaded
  }
}
