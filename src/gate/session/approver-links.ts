// Tells the tenant's index who has answered in this session, so that an approver's erasure finds it. No answer waits
// for that: the session stores the links that it owes, and repeats them until the index has them.
import type { Tenant } from '../tenant.ts'
import { eraseApprover } from './approver-erasure.ts'
import type { Session } from './session.ts'

export class ApproverLinks {
  readonly #session: Session
  /** Requests go one at a time, so that a link and an unlinking never overtake each other. */
  #lastRequest: Promise<unknown> = Promise.resolve()
  readonly #linking = new Set<string>()

  constructor(session: Session) {
    this.#session = session
  }

  /** Sends the links that are owed. An approver who was erased before one arrived is erased here now. */
  send(tenant: Tenant): void {
    const { ports, journal, info } = this.#session
    const owed = info?.personal?.pendingApprovers
    for (const key in owed) {
      const at = owed[key] as number
      if (this.#linking.has(key)) continue
      this.#linking.add(key)
      this.#inTurn(() => ports.index.linkApprover(key, journal.name.chain, at, ports.clock.now()))
        .then(async ({ erased }) => {
          if (this.#session.opened.personal?.pendingApprovers?.[key] !== at) return
          if (erased) await this.erase(tenant, key)
          else this.#session.transaction(() => this.#settle(key))
        })
        .catch(ports.onError)
        .finally(() => this.#linking.delete(key))
    }
  }

  /** Says whether the session named the approver. */
  async erase(tenant: Tenant, key: string): Promise<boolean> {
    const session = this.#session
    const wasNamed =
      session.info !== undefined &&
      session.transaction(() => {
        this.#settle(key)
        return eraseApprover(session, tenant, key)
      })
    await this.#inTurn(() => session.ports.index.unlinkApprover(key, session.journal.name.chain))
    return wasNamed
  }

  #settle(key: string): void {
    const { personal, ...info } = this.#session.opened
    const { [key]: settled, ...owed } = personal?.pendingApprovers ?? {}
    if (settled === undefined) return
    const pendingApprovers = Object.keys(owed).length > 0 ? owed : undefined
    this.#session.saveInfo({ ...info, personal: { ...personal, pendingApprovers } })
  }

  #inTurn<T>(request: () => Promise<T>): Promise<T> {
    const turn = this.#lastRequest.then(request)
    this.#lastRequest = turn.catch(() => undefined)
    return turn
  }
}
