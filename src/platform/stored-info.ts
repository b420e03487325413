// A session's info as it is stored: its id, principal and aliases are sealed. Release 1 stored them plain.
import type { SessionInfo } from '../gate/session/info.ts'
import type { Vault } from './vault.ts'

export type StoredInfo = SessionInfo & { personal?: { sealedNames?: string } }

const placeOf = ({ chain }: SessionInfo): string => `names|${chain}`

export class InfoPacker {
  readonly #vault: Vault
  /** The info is written more often than its names change. */
  #last: { text: string; sealed: string } | undefined

  constructor(vault: Vault) {
    this.#vault = vault
  }

  pack(info: SessionInfo): StoredInfo {
    const { id, principal, aliases, ...rest } = info.personal ?? {}
    const text = JSON.stringify({ id, principal, aliases })
    if (text === '{}') {
      this.#last = undefined
      return info
    }
    if (this.#last?.text !== text) this.#last = { text, sealed: this.#vault.seal(text, placeOf(info)) }
    return { ...info, personal: { ...rest, sealedNames: this.#last.sealed } }
  }

  unpack(stored: StoredInfo): SessionInfo {
    const { sealedNames: sealed, ...rest } = stored.personal ?? {}
    if (sealed === undefined) return stored
    this.#last = { text: this.#vault.open(sealed, placeOf(stored)), sealed }
    return { ...stored, personal: { ...rest, ...JSON.parse(this.#last.text) } }
  }
}
