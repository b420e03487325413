// Tells the tenant's index whose session this is, so that an erasure finds it. No call waits for that: the session
// stores that it owes a link, and repeats it until the index answers.
import { principalKey } from '../locator.ts'
import type { Tenant } from '../tenant.ts'
import { erase, sweep } from './retention.ts'
import type { Session } from './session.ts'

export class PrincipalLink {
  readonly #session: Session
  /** Requests go one at a time, so that a link never overtakes the unlinking that follows it. */
  #lastRequest: Promise<unknown> = Promise.resolve()
  #isLinking = false

  constructor(session: Session) {
    this.#session = session
  }

  /** Sends the link if it is owed. Where the principal was erased before it arrived, the session erases itself. */
  send(tenant: Tenant): void {
    const session = this.#session
    const pending = session.info?.personal?.pendingLink
    const principal = pending && this.#principal(tenant)
    if (!pending || principal === undefined || this.#isLinking) return
    this.#isLinking = true
    this.#inTurn(() =>
      session.ports.index.linkPrincipal(principal, session.journal.name.chain, pending.from, pending.at),
    )
      .then(async ({ erased }) => {
        const { personal, ...info } = session.opened
        if (personal?.pendingLink?.from !== pending.from) return
        if (erased) await this.erase(tenant, principal)
        else session.transaction(() => session.saveInfo({ ...info, personal: { ...personal, pendingLink: undefined } }))
      })
      .catch(session.ports.onError)
      .finally(() => {
        this.#isLinking = false
      })
  }

  /** Erases the session, and says whether it held anything personal. With `ofPrincipal`, only if it is theirs. */
  async erase(tenant: Tenant, ofPrincipal?: string): Promise<boolean> {
    const linked = this.#principal(tenant)
    const erases = this.#session.info?.personal !== undefined && (ofPrincipal === undefined || ofPrincipal === linked)
    if (erases) {
      erase(this.#session, tenant)
      this.#session.ports.onErased?.()
    }
    await this.#unlink(tenant, ofPrincipal ?? linked)
    return erases
  }

  /** Sweeps the session, and unlinks a principal whom it then no longer holds. */
  async sweep(tenant: Tenant): Promise<void> {
    const linked = this.#principal(tenant)
    sweep(this.#session, tenant)
    await this.#unlink(tenant, linked).catch(this.#session.ports.onError)
  }

  #principal(tenant: Tenant): string | undefined {
    const principal = this.#session.info?.personal?.principal
    return principal && principalKey(tenant, principal.ref)
  }

  async #unlink(tenant: Tenant, principal: string | undefined): Promise<void> {
    if (principal === undefined || principal === this.#principal(tenant)) return
    const { ports, journal } = this.#session
    await this.#inTurn(() => ports.index.unlinkPrincipal(principal, journal.name.chain))
  }

  #inTurn<T>(request: () => Promise<T>): Promise<T> {
    const turn = this.#lastRequest.then(request)
    this.#lastRequest = turn.catch(() => undefined)
    return turn
  }
}
