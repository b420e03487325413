import { base64 } from '@scure/base'
import { seal, unseal } from '../core/crypto/seal.ts'

/** Seals text under a tenant's key, for columns and values that hold text. `place` binds it to where it rests. */
export class Vault {
  readonly #key: () => Uint8Array

  /** The key is asked for only when something is sealed or opened. */
  constructor(key: () => Uint8Array) {
    this.#key = key
  }

  seal(text: string, place: string): string {
    return base64.encode(seal(this.#key(), text, place))
  }

  open(sealed: string, place: string): string {
    return unseal(this.#key(), base64.decode(sealed), place)
  }
}
