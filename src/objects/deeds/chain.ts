// A tenant's deeds: one gapless chain, in which an action has at most one, and one more for its read-back.
import type { Signer } from '../../core/crypto/ed25519.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { isoTime } from '../../core/duration.ts'
import { type Deed, type DeedBody, genesisHash, sealDeed } from '../../deedglass/deed.ts'
import { orgId, withPrefix } from '../../deedglass/issuer.ts'
import { migrate } from '../../platform/sql.ts'

const MIGRATIONS = ['CREATE TABLE deeds (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, envelope TEXT NOT NULL);']
const PAGE_SIZE = 500

/** A deed before it has its place in the chain. */
export type DeedDraft = Omit<DeedBody, 'v' | 'org' | 'seq' | 'prev_hash' | 'issued_at' | 'seal_key_id'>

type Issuing = () => Promise<{ id: string; signer: Signer }>

export class DeedChain {
  readonly #storage: DurableObjectStorage
  readonly #tenant: Issuing
  #lastTurn: Promise<unknown> = Promise.resolve()

  constructor(storage: DurableObjectStorage, tenant: Issuing) {
    migrate(storage, MIGRATIONS)
    this.#storage = storage
    this.#tenant = tenant
  }

  /** Sealing is awaited between reading the head and moving it, so appends take turns. */
  append(drafts: DeedDraft[]): Promise<void> {
    const turn = this.#lastTurn.then(() => this.#seal(drafts))
    this.#lastTurn = turn.catch(() => undefined)
    return turn
  }

  /** The envelope in RFC 8785 form. */
  find(id: string): string | undefined {
    return this.#envelopes('id = ?', id)[0]
  }

  /** The envelopes that follow the deed numbered `seq`, a page at a time. */
  after(seq: number): string[] {
    return this.#envelopes(`seq > ? ORDER BY seq LIMIT ${PAGE_SIZE}`, seq)
  }

  async #seal(drafts: DeedDraft[]): Promise<void> {
    const tenant = await this.#tenant()
    const org = orgId(tenant)
    const [newest] = this.#envelopes('true ORDER BY seq DESC LIMIT 1')
    let last: Deed | undefined = newest && JSON.parse(newest)
    const issued_at = isoTime(Math.max(Date.now(), last ? Date.parse(last.body.issued_at) : 0))
    const sealed = new Map<string, Deed>()
    for (const draft of drafts) {
      if (sealed.has(draft.deed_id) || this.find(draft.deed_id)) continue
      const place = { org, seq: (last?.body.seq ?? 0) + 1, prev_hash: last?.body_hash ?? genesisHash(org), issued_at }
      last = await sealDeed(tenant.signer, {
        v: 1,
        ...draft,
        ...this.#repeatedBy(draft),
        ...place,
        seal_key_id: withPrefix('sk', tenant.signer.kid),
      })
      sealed.set(last.id, last)
    }
    // A crash before this commit leaves no deed that anyone has seen, and delivery brings the same endings again.
    this.#storage.transactionSync(() => {
      for (const deed of sealed.values()) {
        this.#storage.sql.exec('INSERT INTO deeds VALUES (?, ?, ?)', deed.body.seq, deed.id, canonicalize(deed))
      }
    })
  }

  /** An amendment repeats its original, whose action may since have been erased. */
  #repeatedBy({ amends }: DeedDraft): Partial<DeedDraft> {
    const original = amends && this.find(amends)
    if (!original) return {}
    const { agent, on_behalf_of, session, action } = (JSON.parse(original) as Deed).body
    return { agent, on_behalf_of, session, action }
  }

  #envelopes(where: string, ...values: (string | number)[]): string[] {
    const rows = this.#storage.sql.exec<{ envelope: string }>(`SELECT envelope FROM deeds WHERE ${where}`, ...values)
    return rows.toArray().map(({ envelope }) => envelope)
  }
}
