// Who may reach a session.
import { hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import type { Actor } from '../people.ts'
import type { SessionRef } from '../submission.ts'
import type { SessionInfo } from './info.ts'

export function mayReach(info: SessionInfo, { role, name, principal }: Actor): boolean {
  if (role !== 'agent') return true
  return info.agent === name && (principal === undefined || principal === info.personal?.principal?.ref)
}

/** Another's session is as absent as one that never was. */
export function checkReachable(info: SessionInfo | undefined, actor: Actor): void {
  if (info && mayReach(info, actor)) return
  throw new EgretError('not_found', 'session_not_found', 'No such session.', { param: 'session' })
}

/** Refuses a session that is another's, or that was opened for another agent or principal. */
export function checkOwner(info: SessionInfo | undefined, actor: Actor, ref: SessionRef): void {
  if (ref.mustBeOpen) checkReachable(info, actor)
  if (!info) return
  const { agent, principal } = ref
  // A standing session's locator names its principal, who must not be shut out once the session has forgotten them.
  const owner = info.standing ? { ...actor, principal: undefined } : actor
  if (!mayReach(info, owner) || (agent !== undefined && agent !== info.agent)) {
    throw new EgretError('permission', 'session_forbidden', 'This session is not this agent’s.', { param: 'session' })
  }
  if (!info.personal || !principal) return
  const opened = info.personal.principal
  const labelsDiffer = (): boolean =>
    principal.labels !== undefined && hashCanonical(principal.labels) !== hashCanonical(opened?.labels ?? {})
  if (principal.ref !== opened?.ref || (!info.standing && labelsDiffer())) {
    const message = 'This session was opened with another principal, or other labels.'
    throw new EgretError('conflict', 'principal_mismatch', message, { param: 'principal' })
  }
}

export function checkNotClosed(info: SessionInfo | undefined): void {
  if (!info?.closed) return
  throw new EgretError('conflict', 'session_closed', 'This session is closed. Open a new one.', { param: 'session' })
}
