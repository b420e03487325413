// The rows of one connections object. Keys hold only pseudonyms, and every value is sealed to its key.
import { seal, unseal } from '../../core/crypto/seal.ts'
import { DAY } from '../../core/duration.ts'
import type { Tenant } from '../../gate/tenant.ts'

type Sealer = Pick<Tenant, 'vaultKey'>

interface Row {
  v: 1
  sealed: Uint8Array
  expiresAt?: number
}

/** The object's address is stored, because an alarm runs without a request that would give it. */
export const ADDRESS = 'connections-of'
const WAKE_AT = 'wake-at'

export class Store {
  readonly storage: DurableObjectStorage
  readonly #address: object

  constructor(storage: DurableObjectStorage, address: object) {
    this.storage = storage
    this.#address = address
  }

  get<Value>({ vaultKey }: Sealer, key: string): Value | undefined {
    const row = this.storage.kv.get<Row>(key)
    if (!row || hasExpired(row)) return undefined
    if (row.v !== 1) throw new Error('A newer release wrote this row.')
    return JSON.parse(unseal(vaultKey, row.sealed, key))
  }

  put({ vaultKey }: Sealer, key: string, value: unknown, expiresAt?: number): void {
    this.storage.kv.put<Row>(key, { v: 1, sealed: seal(vaultKey, JSON.stringify(value), key), expiresAt })
    this.wakeBy(Date.now() + DAY)
  }

  delete(key: string): void {
    this.storage.kv.delete(key)
  }

  keys(prefix: string, range: { startAfter?: string; limit?: number } = {}): string[] {
    return Array.from(this.storage.kv.list({ prefix, ...range }), ([key]) => key)
  }

  dropExpired(prefix: string): void {
    for (const [key, row] of [...this.storage.kv.list<Row>({ prefix })]) if (hasExpired(row)) this.delete(key)
  }

  /** An object that holds anything has an alarm, so it finds out when its tenant is gone. */
  wakeBy(at: number): void {
    const planned = this.storage.kv.get<number>(WAKE_AT)
    if (planned === undefined) this.storage.kv.put(ADDRESS, this.#address)
    if (planned === undefined || at < planned) this.wakeAt(at)
  }

  wakeAt(at: number): void {
    this.storage.kv.put(WAKE_AT, at)
    void this.storage.setAlarm(at)
  }
}

function hasExpired({ expiresAt }: Row): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now()
}
