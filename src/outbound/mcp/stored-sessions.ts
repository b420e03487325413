// The upstream MCP sessions of one of our sessions. They are stored, because an idle object loses its memory within
// seconds, and a server's state (a cart, a browser tab) must still be there after an approval.
import { seal, unseal } from '../../core/crypto/seal.ts'
import type { Target } from '../target.ts'
import type { Handshakes } from './connection.ts'
import type { Handshake } from './handshake.ts'

const PREFIX = 'upstream-session:'

interface Row {
  v: 1
  savedAt: number
  /** A MAC of the credentials and the holder, since a session is only good for those that opened it. */
  holder: string
  /** Some servers take a session's id as its only credential. */
  sealed: Uint8Array
}

/** The part of an object's key-value storage that is needed. */
export type SessionRows = Pick<SyncKvStorage, 'get' | 'put' | 'delete' | 'list'>

export class StoredSessions {
  readonly #rows: SessionRows
  readonly #loaded = new Map<string, { key: string; handshake: Handshake | undefined }>()

  constructor(rows: SessionRows) {
    this.#rows = rows
  }

  /** The session with one upstream. A new one takes the place of the last. */
  of({ tenant, name }: Target): Handshakes {
    const place = PREFIX + name
    const holderOf = (key: string): string => tenant.mac(`upstream-session|${key}`)
    const load = (key: string): Handshake | undefined => {
      const row = this.#rows.get<Row>(place)
      if (row?.v !== 1 || row.holder !== holderOf(key)) return undefined
      return JSON.parse(unseal(tenant.vaultKey, row.sealed, place))
    }
    return {
      get: (key) => {
        if (this.#loaded.get(place)?.key !== key) this.#loaded.set(place, { key, handshake: load(key) })
        return this.#loaded.get(place)?.handshake
      },
      set: (key, handshake) => {
        const sealed = seal(tenant.vaultKey, JSON.stringify(handshake), place)
        this.#rows.put<Row>(place, { v: 1, savedAt: Date.now(), holder: holderOf(key), sealed })
        this.#loaded.set(place, { key, handshake })
      },
      delete: () => this.#delete(place),
    }
  }

  /** Forgets the sessions that were opened before a time, or all of them. */
  forget(before: number = Number.POSITIVE_INFINITY): void {
    for (const [place, { savedAt }] of [...this.#rows.list<Row>({ prefix: PREFIX })]) {
      if (savedAt < before) this.#delete(place)
    }
  }

  #delete(place: string): void {
    this.#rows.delete(place)
    this.#loaded.delete(place)
  }
}
