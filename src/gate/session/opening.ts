// Opening, adding to and closing a session. Every function but `sessionSecrets` runs inside a transaction.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import { seal, unseal } from '../../core/crypto/seal.ts'
import { EgretError } from '../../core/errors.ts'
import type { CloseEntry } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { requestAnchors, scanRequest } from '../../core/reduce/origin.ts'
import type { Action } from '../action/action.ts'
import { type Denial, sessionEndedDenial } from '../action/denials.ts'
import { transition } from '../action/machine.ts'
import { AUTHORITY, type AuthorityNotice } from '../authority/notices.ts'
import type { Actor } from '../people.ts'
import type { SessionRef } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { contextMs, firstSweepAt } from './lifetimes.ts'
import type { Session } from './session.ts'

/** They add up over openings, and share one stored value, which may be 2 MB. */
const MAX_SECRETS_BYTES = 1024 * 1024
const MAX_ALIASES = 64

/** A turn of the user's: its text, or the hash and anchor tokens of a caller that has reduced it. */
export type UserRequest = { text: string } | { hash: Digest; tokens: string[] }

export interface Opening extends SessionRef {
  request?: UserRequest
  task?: JsonObject
  grant?: JsonObject
  secrets?: Record<string, string>
}

/** Opens the session where it is new, and revives a standing one that was erased. */
export function ensureOpen(session: Session, tenant: Tenant, actor: Actor, opening: Opening, at: number): void {
  const { info, journal } = session
  if (info?.personal) {
    restatePrincipal(session, opening)
    return
  }
  const { id, principal, aliases, task, grant } = opening
  const agent = opening.agent ?? actor.name
  const standing = id === undefined
  const fresh = { v: 1, ...journal.name, agent, standing, openFrom: 0, replaysFrom: 0 } as const
  const pendingLink = principal && { from: info ? journal.head.next : 0, at }
  const personal = { id, principal, aliases, pendingLink }
  session.saveInfo({ ...(info ?? fresh), personal, sweepAt: firstSweepAt(tenant, at) })
  if (info) return
  const stated = (['principal', 'task', 'grant'] as const).filter((name) => opening[name] !== undefined)
  const entry = { type: 'open', agent, idle_reset_ms: standing ? contextMs(tenant) : undefined, stated } as const
  journal.append([{ entry, detail: { session: id, principal, task, grant } }], {}, at)
}

/** A standing session outlives any one statement of its principal's labels, and any session outlives one token. */
function restatePrincipal(session: Session, { principal, aliases = [] }: SessionRef): void {
  const { personal, ...info } = session.opened
  const known = personal?.aliases ?? []
  const isRelabelled =
    info.standing && principal?.labels && hashCanonical(principal) !== hashCanonical(personal?.principal ?? null)
  if (!isRelabelled && aliases.every((alias) => known.includes(alias))) return
  const names = [...new Set([...aliases, ...known])].slice(0, MAX_ALIASES)
  session.saveInfo({ ...info, personal: { ...personal, aliases: names, ...(isRelabelled && { principal }) } })
}

export function sessionSecrets({ info }: Session, tenant: Tenant): Record<string, string> {
  const sealed = info?.personal?.secrets
  return info && sealed ? JSON.parse(unseal(tenant.vaultKey, sealed, info.chain)) : {}
}

export function addSecrets(session: Session, tenant: Tenant, secrets: Record<string, string>): void {
  const { personal, ...info } = session.opened
  const sealed = seal(tenant.vaultKey, JSON.stringify({ ...sessionSecrets(session, tenant), ...secrets }), info.chain)
  if (sealed.length > MAX_SECRETS_BYTES) {
    const message = `A session's secrets may come to ${MAX_SECRETS_BYTES} bytes in all.`
    throw new EgretError('too_large', 'secrets_too_large', message, { param: 'secrets' })
  }
  session.saveInfo({ ...info, personal: { ...personal, secrets: sealed } })
}

/** The same turn twice running is recorded once. */
export function recordRequest(session: Session, tenant: Tenant, request: UserRequest, at: number): void {
  const { personal, ...info } = session.opened
  const requestHash = 'text' in request ? hashCanonical(request.text) : request.hash
  if (requestHash === personal?.requestHash) return
  session.context.learn([
    'text' in request ? scanRequest(tenant.reducer, request.text) : requestAnchors(request.tokens),
  ])
  session.saveInfo({ ...info, personal: { ...personal, requestHash } })
  session.journal.append([{ entry: { type: 'request' }, detail: { request_hash: requestHash } }], {}, at)
}

/**
 * Calls that were released still get their outcome, and those that wait are cancelled. With `keepsHolds`, a held
 * caller-mode call stays open, so that a later session can redeem its approval.
 */
export function closeSession(
  session: Session,
  tenant: Tenant,
  { cause, keepsHolds }: { cause: CloseEntry['cause']; keepsHolds?: boolean },
  at: number,
): void {
  const isKept = ({ hold, mode }: Action): boolean => keepsHolds === true && hold !== undefined && mode === 'caller'
  cancelUnreleased(session, tenant, sessionEndedDenial('session_closed'), at, isKept)
  const { personal, ...info } = session.opened
  if (info.closed) return
  // A read-back that is still owed needs the call's credentials, and the last one removes them.
  const secrets = info.readBacksFrom === undefined ? undefined : personal?.secrets
  session.saveInfo({ ...info, closed: cause, personal: personal && { ...personal, secrets } })
  const notice: AuthorityNotice = { v: 1, at, kind: 'close' }
  session.journal.append(
    [{ entry: { type: 'close', cause } }],
    tenant.config.authority && { [AUTHORITY]: [notice] },
    at,
  )
}

export function cancelUnreleased(
  session: Session,
  tenant: Tenant,
  denial: Denial,
  at: number,
  isKept?: (action: Action) => boolean,
): void {
  for (const action of [...session.openActions.values()]) {
    if (action.phase.name === 'released' || isKept?.(action)) continue
    session.write(tenant, transition(action, at, { type: 'refuse', denial }))
  }
}
