// What the Tenant object keeps of the clients that people have signed in to: enough to spend a code once, to rotate
// a refresh token and to revoke. Who the person is travels sealed in the tokens, and is not stored.
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { SECOND } from '../core/duration.ts'
import { type Author, SYSTEM } from './caller.ts'
import { isEnded, NO_SIGN_OUTS, SIGN_OUTS, type SignOuts, withEnded } from './sign-outs.ts'
import type { AdminEvent, TenantStore } from './tenant-store.ts'

export interface SignInRef {
  id: string
  /** The principal's key. */
  principal: string
}

export interface NewSignIn extends SignInRef {
  agent: string
  /** When the person came back from the provider. */
  issuedAt: number
  expiresAt: number
}

export interface SignIn extends SignInRef {
  v: 1
  agent: string
  /** Counts refreshes. A refresh token names the generation that it was issued for. */
  generation: number
  createdAt: number
  refreshedAt: number
  expiresAt: number
}

type Cause = 'revoked' | 'erased' | 'reused' | 'replaced'

/** One or all of a principal's sign-ins, or else visits in a browser, of which nothing is stored. */
export type Ending = { principal: string; id?: string; cause: Cause } | { visits: string[] }

const PREFIX = 'sign-in/'
const MAX_PER_PRINCIPAL = 100
const SWEPT_AT_ONCE = 20
/** A client's parallel requests all refresh at once, and an answer can be lost on its way. */
const REPEAT_WITHIN_MS = 30 * SECOND

const keyOf = ({ principal, id }: SignInRef): string => `${PREFIX}${principal}/${id}`

export class SignIns {
  readonly #store: TenantStore
  readonly #kv: SyncKvStorage

  constructor(store: TenantStore, kv: SyncKvStorage) {
    this.#store = store
    this.#kv = kv
  }

  /** Newest first. */
  of(principal: string): SignIn[] {
    return this.#live({ prefix: `${PREFIX}${principal}/` }).sort((a, b) => b.createdAt - a.createdAt)
  }

  /** Spends a code. One that comes again may have been stolen, so it ends what it began (RFC 6749, section 4.1.2). */
  open({ issuedAt, ...given }: NewSignIn): SignIn | null {
    if (isEnded(this.#signOuts(), { ...given, issuedAt })) return null
    if (this.#kv.get(keyOf(given))) return this.#endReused(given)
    // Those who never return are swept up by those who do.
    this.#live({ prefix: PREFIX, start: PREFIX + bytesToHex(randomBytes(4)), limit: SWEPT_AT_ONCE })
    const oldest = this.of(given.principal)[MAX_PER_PRINCIPAL - 1]
    if (oldest) this.end(SYSTEM, { ...oldest, cause: 'replaced' })
    const now = Date.now()
    const signIn: SignIn = { v: 1, ...given, generation: 0, createdAt: now, refreshedAt: now }
    this.#store.commit(SYSTEM, { events: [{ event: 'sign_in.created', data: { id: given.id, agent: given.agent } }] })
    this.#kv.put(keyOf(signIn), signIn)
    return signIn
  }

  /** An old refresh token means that two parties hold this sign-in, so it ends (RFC 9700, section 4.14.2). */
  refresh(ref: SignInRef, generation: number): SignIn | null {
    const signIn = this.#kv.get<SignIn>(keyOf(ref))
    const now = Date.now()
    if (!signIn || signIn.expiresAt <= now) return null
    if (generation === signIn.generation - 1 && now < signIn.refreshedAt + REPEAT_WITHIN_MS) return signIn
    if (generation !== signIn.generation) return this.#endReused(ref)
    const next = { ...signIn, generation: generation + 1, refreshedAt: now }
    this.#kv.put(keyOf(ref), next)
    return next
  }

  /** Gives how many clients' sign-ins it ended. */
  end(author: Author, ending: Ending): number {
    if ('visits' in ending) {
      this.#list(author, ending.visits, [])
      return 0
    }
    const { principal, id, cause } = ending
    const ended = this.of(principal).filter((signIn) => id === undefined || signIn.id === id)
    const hasVisits = id === undefined && this.#store.read<{ identity?: { login?: object } }>('config').identity?.login
    if (ended.length === 0 && !hasVisits) return 0
    const events = ended.map((signIn) => ({ event: 'sign_in.ended', data: { id: signIn.id, cause } }))
    this.#list(author, [id ?? principal], events)
    for (const signIn of ended) this.#kv.delete(keyOf(signIn))
    return ended.length
  }

  destroy(): void {
    for (const [key] of [...this.#kv.list({ prefix: PREFIX })]) this.#kv.delete(key)
  }

  #endReused({ principal, id }: SignInRef): null {
    this.end(SYSTEM, { principal, id, cause: 'reused' })
    return null
  }

  #signOuts(): SignOuts {
    return this.#store.read(SIGN_OUTS, NO_SIGN_OUTS)
  }

  #list(author: Author, subjects: string[], events: AdminEvent[]): void {
    const text = JSON.stringify(withEnded(this.#signOuts(), subjects, Date.now()))
    this.#store.commit(author, { documents: { [SIGN_OUTS]: text }, events })
  }

  /** Deletes those that have lapsed, as it meets them. */
  #live(range: SyncKvListOptions): SignIn[] {
    const now = Date.now()
    const found = Array.from(this.#kv.list<SignIn>(range), ([, signIn]) => signIn)
    for (const signIn of found) if (signIn.expiresAt <= now) this.#kv.delete(keyOf(signIn))
    return found.filter(({ expiresAt }) => expiresAt > now)
  }
}
