// Pins of servers whose tools differ by user. A definition can hold a user's own data, so each principal's pins rest
// sealed beside their connection, and one principal's change holds nothing of another's.
import type { Digest } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import { keyedId } from '../../gate/keys.ts'
import { SYSTEM } from '../../tenancy/caller.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { acceptedHashes, changeEvent, type Definition, type Pin, summarised } from '../mcp/pins.ts'
import type { Target } from '../target.ts'
import type { Grants } from './grants.ts'
import type { Store } from './store.ts'

export type NamedPin = [name: string, pin: Pin]

const PINS = 'pin/'
const MAX_PINS = 10_000
const MAX_DEFINITION_CHARS = 256 * 1024
const MAX_LISTED_CHANGES = 200

const changesOf = (upstream: string, hash?: Digest): string => `change/${upstream}/${hash ? `${hash}/` : ''}`

export class UserPins {
  readonly #store: Store
  readonly #grants: Grants

  constructor(store: Store, grants: Grants) {
    this.#store = store
    this.#grants = grants
  }

  /** Pins what is new, and gives the names of the tools that differ from their pins. */
  observe(target: Target, slot: string, listed: [name: string, Definition][]): string[] {
    const { tenant, name: upstream } = target
    // A list that was under way during a revocation must leave nothing behind.
    if (!this.#grants.get(tenant, slot)) return listed.map(([name]) => name)
    const accepted = acceptedHashes(target)
    let room = MAX_PINS - this.#store.keys(`${PINS}${slot}/`).length
    return this.#store.storage.transactionSync(() => {
      const news: ReturnType<typeof changeEvent>[] = []
      const changed = listed.filter(([name, now]) => {
        const key = `${PINS}${slot}/${keyedId(tenant, `pin|${name}`)}`
        const [, pin] = this.#store.get<NamedPin>(tenant, key) ?? []
        const differs = pin !== undefined && pin.hash !== now.hash && !accepted.has(now.hash)
        if (now.hash === (pin?.changed ?? pin)?.hash && differs === Boolean(pin?.changed)) return differs
        if ((!pin && --room < 0) || JSON.stringify(now).length > MAX_DEFINITION_CHARS) throw tooManyPins()
        if (pin?.changed) this.#store.delete(changesOf(upstream, pin.changed.hash) + slot)
        this.#store.put(tenant, key, [name, differs ? { ...pin, changed: now } : now])
        if (!differs) return false
        const isNews = this.#store.keys(changesOf(upstream, now.hash), { limit: 1 }).length === 0
        if (isNews) news.push(changeEvent('tool.changed', upstream, name, pin, now.hash))
        this.#store.put(tenant, changesOf(upstream, now.hash) + slot, key)
        return true
      })
      for (const event of summarised(news, 'tools.changed', upstream)) this.#grants.announce(SYSTEM, event)
      return changed.map(([name]) => name)
    })
  }

  /** One pin for each changed definition that awaits an admin, whoever met it. */
  changes(target: Target): NamedPin[] {
    const { tenant, name: upstream } = target
    const accepted = acceptedHashes(target)
    const found: NamedPin[] = []
    let startAfter: string | undefined
    while (found.length < MAX_LISTED_CHANGES) {
      const [key] = this.#store.keys(changesOf(upstream), { startAfter, limit: 1 })
      if (key === undefined) break
      const hash = key.split('/')[2] as Digest
      startAfter = `${changesOf(upstream, hash)}~`
      const pin = this.#store.get<NamedPin>(tenant, this.#store.get<string>(tenant, key) ?? '')
      if (pin && !accepted.has(hash)) found.push(pin)
    }
    return found
  }

  forget(tenant: LeasedTenant, slot: string, upstream: string): void {
    for (const key of this.#store.keys(`${PINS}${slot}/`)) {
      const [, pin] = this.#store.get<NamedPin>(tenant, key) ?? []
      if (pin?.changed) this.#store.delete(changesOf(upstream, pin.changed.hash) + slot)
      this.#store.delete(key)
    }
  }
}

function tooManyPins(): EgretError {
  const message = `A principal may have ${MAX_PINS} pinned definitions of an upstream, of ${MAX_DEFINITION_CHARS} characters each.`
  return new EgretError('too_large', 'too_many_pins', message)
}
