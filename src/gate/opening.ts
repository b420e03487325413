// Opening, adding to and closing a session.
import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { seal, unseal } from '../core/crypto/seal.ts'
import { EgretError } from '../core/errors.ts'
import type { CloseEntry } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import { requestAnchors, scanRequest } from '../core/reduce/origin.ts'
import { AUTHORITY, type AuthorityNotice } from './authority/notices.ts'
import { principalKey } from './locator.ts'
import { firstSweepAt } from './retention.ts'
import { IDLE_RESET_MS, type Session, type SessionInfo } from './session.ts'
import { Step } from './step.ts'
import type { Actor, SessionRef } from './submission.ts'
import type { Tenant } from './tenant.ts'

/** They add up over openings, and share one stored value, which may be 2 MB. */
const MAX_SECRETS_BYTES = 1024 * 1024

/** A turn of the user's: its text, or the hash and anchor tokens of a caller that has reduced it. */
export type UserRequest = { text: string } | { hash: Digest; tokens: string[] }

export interface Opening extends SessionRef {
  request?: UserRequest
  task?: JsonObject
  grant?: JsonObject
  secrets?: Record<string, string>
}

export function mayReach(info: SessionInfo, { role, name, principal }: Actor): boolean {
  if (role !== 'agent') return true
  return info.agent === name && (principal === undefined || principal === info.personal?.principal?.ref)
}

/** The session, for an actor who may reach it. */
export function reached(session: Session, actor: Actor): SessionInfo {
  const { info } = session
  if (info && mayReach(info, actor)) return info
  throw new EgretError('not_found', 'session_not_found', 'No such session.', { param: 'session' })
}

/** Refuses a session that is another's, or that was opened for another agent or principal. */
export function checkOwner({ info }: Session, actor: Actor, { agent, principal }: SessionRef): void {
  if (!info) return
  // A standing session's locator names its principal, who must not be shut out once the session has forgotten them.
  const owner = info.standing ? { ...actor, principal: undefined } : actor
  if (!mayReach(info, owner) || (agent !== undefined && agent !== info.agent)) {
    throw new EgretError('permission', 'session_forbidden', 'This session is not this agent’s.', { param: 'session' })
  }
  const opened = info.personal?.principal
  const labelsDiffer = principal?.labels && hashCanonical(principal.labels) !== hashCanonical(opened?.labels ?? {})
  if (info.personal && principal && (principal.ref !== opened?.ref || (labelsDiffer && !info.standing))) {
    const message = 'This session was opened with another principal, or other labels.'
    throw new EgretError('conflict', 'principal_mismatch', message, { param: 'principal' })
  }
}

export function checkNotClosed({ info }: Session): void {
  if (!info?.closed) return
  throw new EgretError('conflict', 'session_closed', 'This session is closed. Open a new one.', { param: 'session' })
}

/**
 * Comes just before anything of a principal's is stored, so that an erasure always finds it. It is done again where
 * an erasure came meanwhile and took the link. Gives the tenant as it then stands.
 */
export async function linkPrincipal(session: Session, tenant: Tenant, ref: SessionRef): Promise<Tenant> {
  const { info, journal, ports, unlinking } = session
  if (ref.principal && !info?.personal) {
    await unlinking
    await ports.index.linkPrincipal(
      principalKey(tenant, ref.principal.ref),
      journal.name.chain,
      info ? journal.head.next : 0,
      journal.now(),
    )
  }
  const present = await ports.tenant()
  return session.unlinking === unlinking ? present : linkPrincipal(session, tenant, ref)
}

/** Opens the session where it is new, and revives a standing one that was erased. Only inside a transaction. */
export function ensureOpen(session: Session, tenant: Tenant, actor: Actor, opening: Opening, at: number): void {
  const { info, journal } = session
  const { id, principal, task, grant } = opening
  if (info?.personal) {
    // A standing session outlives any one statement of its principal's labels.
    const relabelled = principal?.labels && hashCanonical(principal) !== hashCanonical(info.personal.principal ?? null)
    if (info.standing && relabelled) session.saveInfo({ ...info, personal: { ...info.personal, principal } })
    return
  }
  const agent = opening.agent ?? actor.name
  const standing = id === undefined
  const fresh = { v: 1, ...journal.name, agent, standing, openFrom: 0, replaysFrom: 0 } as const
  session.saveInfo({ ...(info ?? fresh), personal: { id, principal }, sweepAt: firstSweepAt(tenant, at) })
  if (info) return
  const stated = (['principal', 'task', 'grant'] as const).filter((name) => opening[name] !== undefined)
  const entry = { type: 'open', agent, idle_reset_ms: standing ? IDLE_RESET_MS : undefined, stated } as const
  journal.append([{ entry, detail: { session: id, principal, task, grant } }], {}, at)
}

/** Opening again is a replay, which may bring a new request and new secrets. Task and grant cannot be restated. */
export async function openSession(session: Session, tenant: Tenant, actor: Actor, opening: Opening): Promise<void> {
  const check = (): void => {
    checkOwner(session, actor, opening)
    checkNotClosed(session)
  }
  check()
  await linkPrincipal(session, tenant, opening)
  check()
  session.transaction((at) => {
    ensureOpen(session, tenant, actor, opening, at)
    if (opening.request) recordRequest(session, tenant, opening.request, at)
    if (opening.secrets) {
      const { personal, ...info } = session.opened
      const secrets = JSON.stringify({ ...sessionSecrets(session, tenant), ...opening.secrets })
      const sealed = seal(tenant.vaultKey, secrets, info.chain)
      if (sealed.length > MAX_SECRETS_BYTES) {
        const message = `A session's secrets may come to ${MAX_SECRETS_BYTES} bytes in all.`
        throw new EgretError('too_large', 'secrets_too_large', message, { param: 'secrets' })
      }
      session.saveInfo({ ...info, personal: { ...personal, secrets: sealed } })
    }
  })
}

export function sessionSecrets({ info }: Session, tenant: Tenant): Record<string, string> {
  const sealed = info?.personal?.secrets
  return info && sealed ? JSON.parse(unseal(tenant.vaultKey, sealed, info.chain)) : {}
}

/** Only inside a transaction. The same turn twice running is recorded once. */
export function recordRequest(session: Session, tenant: Tenant, request: UserRequest, at: number): void {
  const { personal, ...info } = session.opened
  const requestHash = 'text' in request ? hashCanonical(request.text) : request.hash
  if (requestHash === personal?.requestHash) return
  const seenAnchors = 'text' in request ? scanRequest(tenant.reducer, request.text) : requestAnchors(request.tokens)
  session.context.learn(seenAnchors)
  session.saveInfo({ ...info, personal: { ...personal, requestHash } })
  session.journal.append([{ entry: { type: 'request' }, detail: { request_hash: requestHash } }], {}, at)
}

/** Only inside a transaction. Calls that were released still get their outcome; those that wait are cancelled. */
export function closeSession(session: Session, tenant: Tenant, cause: CloseEntry['cause'], at: number): void {
  cancelUnreleased(session, tenant, 'session_closed', at)
  const { personal, ...info } = session.opened
  if (info.closed) return
  session.saveInfo({ ...info, closed: cause, personal: personal && { ...personal, secrets: undefined } })
  const notice: AuthorityNotice = { v: 1, at, kind: 'close' }
  session.journal.append(
    [{ entry: { type: 'close', cause } }],
    tenant.config.authority && { [AUTHORITY]: [notice] },
    at,
  )
}

export function cancelUnreleased(session: Session, tenant: Tenant, code: string, at: number): void {
  for (const action of [...session.openActions.values()]) {
    if (action.phase.name === 'released') continue
    const step = new Step(action, at)
    step.refuse({
      status: 'cancelled',
      refusal: { by: 'caller', code },
      reason: 'The session ended before this call ran.',
    })
    session.write(tenant, step)
  }
}
