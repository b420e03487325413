// Stops and windows: what an admin can switch without rewriting the tenant file.
import { sha256 } from '@noble/hashes/sha2.js'
import { utf8 } from '../core/crypto/bytes.ts'
import { durationMs, isoTime, MINUTE } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { idFrom, randomId } from '../core/ids.ts'
import { refuseFaults } from '../core/validate.ts'
import type { StopView, WindowRequest, WindowView } from '../core/wire/controls.ts'
import type { PolicyWindow, Stop } from '../gate/tenant.ts'
import type { Author } from './caller.ts'
import type { TenantStore } from './tenant-store.ts'

type Kind = WindowView['kind']

const MAX_STOPS = 1000
const MAX_LIVE_WINDOWS = 100
/** Older ones are found in the log. */
const MAX_PAST_WINDOWS = 100
const DEFAULT_DURATION = '1h'
const LONGEST = { shadow: '90d', break_glass: '24h' } as const
/** A start this recent is a caller's "now", not an attempt to backdate. */
const CLOCK_SKEW_MS = MINUTE

function isStop(view: StopView, stop: Stop): boolean {
  return view.scope === stop.scope && (stop.scope === 'tenant' || view.name === stop.name)
}

function withStop(stops: readonly StopView[], added: StopView): StopView[] {
  // The tenant's own stop must always be possible.
  if (stops.length >= MAX_STOPS && added.scope !== 'tenant') {
    throw new EgretError('conflict', 'too_many_stops', `A tenant may have ${MAX_STOPS} stops. Lift one first.`)
  }
  return [...stops, added]
}

export function leasedStop({ scope, name = '' }: StopView): Stop {
  return scope === 'tenant' ? { scope } : { scope, name }
}

/** Whether the window is open or yet to open. */
export function isLive(window: WindowView, now: number): boolean {
  return window.ended_at === null && Date.parse(window.ends_at) > now
}

export function leasedWindow({ id, kind, starts_at, ends_at, agent }: WindowView): PolicyWindow {
  return { id, kind, startsAt: Date.parse(starts_at), endsAt: Date.parse(ends_at), ...(agent && { agent }) }
}

function newWindow(kind: Kind, request: WindowRequest, by: string, now: number): WindowView {
  const refuse = (param: string, cause: string): EgretError =>
    refuseFaults('invalid_field', [{ path: param, message: cause }])
  const asked = request.starts_at === undefined ? now : Date.parse(request.starts_at)
  if (asked < now - CLOCK_SKEW_MS) throw refuse('starts_at', 'is in the past, and a window cannot be backdated')
  const start = Math.max(asked, now)
  const end = request.ends_at ? Date.parse(request.ends_at) : start + durationMs(request.duration ?? DEFAULT_DURATION)
  const param = request.ends_at ? 'ends_at' : 'duration'
  if (end <= start) throw refuse(param, 'must come after the start')
  if (end - start > durationMs(LONGEST[kind])) throw refuse(param, `would keep the window open over ${LONGEST[kind]}`)
  const { agent, reason, idempotency_key: key } = request
  return {
    id:
      key === undefined
        ? randomId('win')
        : idFrom('win', sha256(utf8(JSON.stringify([kind, by, request]))).slice(0, 16)),
    kind,
    starts_at: isoTime(start),
    ends_at: isoTime(end),
    ended_at: null,
    agent,
    reason,
    by,
  }
}

function withWindow(windows: readonly WindowView[], added: WindowView, now: number): WindowView[] {
  const past = windows.filter((window) => !isLive(window, now))
  if (windows.length - past.length >= MAX_LIVE_WINDOWS) {
    const message = `A tenant may have ${MAX_LIVE_WINDOWS} windows open or planned. End one first.`
    throw new EgretError('conflict', 'too_many_windows', message)
  }
  const forgotten = new Set(past.slice(0, -MAX_PAST_WINDOWS))
  return [...windows.filter((window) => !forgotten.has(window)), added]
}

export function placeStop(store: TenantStore, author: Author, stop: Stop, reason?: string): StopView {
  const { stops } = store.state
  const standing = stops.find((view) => isStop(view, stop))
  if (standing && (reason === undefined || reason === standing.reason)) return standing
  const added = { ...stop, reason, by: author.name, at: standing?.at ?? isoTime(store.journal.now()) }
  const event = { event: 'stop.placed', data: { ...stop }, detail: { reason } }
  store.commit(author, {
    state: { stops: standing ? stops.with(stops.indexOf(standing), added) : withStop(stops, added) },
    events: [event],
  })
  return added
}

export function liftStop(store: TenantStore, author: Author, stop: Stop): boolean {
  const stops = store.state.stops.filter((view) => !isStop(view, stop))
  if (stops.length === store.state.stops.length) return false
  store.commit(author, { state: { stops }, events: [{ event: 'stop.lifted', data: { ...stop } }] })
  return true
}

export function openWindow(store: TenantStore, author: Author, kind: Kind, request: WindowRequest): WindowView {
  const now = store.journal.now()
  const window = newWindow(kind, request, author.name, now)
  const { id, starts_at, ends_at, agent, reason } = window
  const earlier = store.state.windows.find((other) => other.id === id)
  if (earlier) return earlier
  const event = {
    event: 'window.opened',
    data: { id, kind, starts_at, ends_at, ...(agent && { agent }) },
    detail: { reason },
  }
  store.commit(author, { state: { windows: withWindow(store.state.windows, window, now) }, events: [event] })
  return window
}

export function endWindow(store: TenantStore, author: Author, kind: Kind, id: string): WindowView {
  const now = store.journal.now()
  const window = store.state.windows.find((candidate) => candidate.id === id && candidate.kind === kind)
  if (window === undefined) throw new EgretError('not_found', 'window_not_found', 'There is no window with this id.')
  if (!isLive(window, now)) return window
  const ended = { ...window, ended_at: isoTime(now) }
  const windows = store.state.windows.map((other) => (other === window ? ended : other))
  store.commit(author, { state: { windows }, events: [{ event: 'window.ended', data: { id } }] })
  return ended
}
