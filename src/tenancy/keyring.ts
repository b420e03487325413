import { base64urlnopad } from '@scure/base'
import { seal, unseal } from '../core/crypto/seal.ts'
import { EgretError } from '../core/errors.ts'

/** A secret at rest, which names the key that wraps it. */
export interface Wrapped {
  key: string
  sealed: string
}

/** The deployment's wrapping keys. `place` names the tenant and the secret, so wrapped bytes open nowhere else. */
export class Keyring {
  /** The id of the key that wraps. All of them unwrap. */
  readonly current: string
  readonly #keys: ReadonlyMap<string, Uint8Array>

  constructor(current: string, keys: ReadonlyMap<string, Uint8Array>) {
    this.current = current
    this.#keys = keys
  }

  wrap(text: string, place: string): Wrapped {
    return { key: this.current, sealed: base64urlnopad.encode(seal(this.#key(this.current), text, place)) }
  }

  unwrap({ key, sealed }: Wrapped, place: string): string {
    const bytes = this.#key(key)
    try {
      return unseal(bytes, base64urlnopad.decode(sealed), place)
    } catch {
      throw mismatch(`The key "${key}" in EGRET_KEYRING is not the one that wrapped this tenant's secrets.`)
    }
  }

  rewrap(wrapped: Wrapped, place: string): Wrapped {
    return wrapped.key === this.current ? wrapped : this.wrap(this.unwrap(wrapped, place), place)
  }

  #key(id: string): Uint8Array {
    const key = this.#keys.get(id)
    if (key === undefined) throw mismatch(`EGRET_KEYRING lacks the key "${id}", which wraps this tenant's secrets.`)
    return key
  }
}

function mismatch(message: string): EgretError {
  return new EgretError('unavailable', 'keyring_mismatch', message)
}
