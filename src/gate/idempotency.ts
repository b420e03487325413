// Recognising a call that has been made before.
import { hashCanonical } from '../core/crypto/hash.ts'
import { DAY, MINUTE } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { Action } from './action.ts'
import type { Identity } from './decision.ts'
import { current } from './overdue.ts'
import type { Session } from './session.ts'
import type { Submission } from './submission.ts'
import type { Tenant } from './tenant.ts'

/** How long a key and a result outlive their action. */
export const REPLAY_MS: number = DAY
/** A call that was never held and is sent again later than this is a new call, and must not get a stale result. */
const REJOIN_MS = 5 * MINUTE

export function identify(tenant: Tenant, { call, mode, idempotencyKey, join }: Submission): Identity {
  const argsHash = call.reduced?.argsHash ?? hashCanonical(call.args)
  // Keyed, because both outlive an erasure and must not confirm a guess.
  const fingerprint = tenant.mac(`call|${mode}|${call.tool}|${argsHash}`).slice(0, 32)
  if (idempotencyKey !== undefined)
    return { argsHash, fingerprint, key: tenant.mac(`key|${idempotencyKey}`).slice(0, 32) }
  return { argsHash, fingerprint, key: join && fingerprint }
}

export function earlierAction(
  session: Session,
  tenant: Tenant,
  submission: Submission,
  identity: Identity,
): Action | undefined {
  const stored = identity.key === undefined || !session.info ? undefined : session.ports.store.actionByKey(identity.key)
  if (!stored) return submission.joinHeld ? heldTwin(session, tenant, identity) : undefined
  const action = current(session, tenant, stored.position)
  const endedFor = action.phase.name === 'ended' ? session.ports.clock.now() - action.phase.at : undefined
  if (endedFor !== undefined && endedFor >= REPLAY_MS) return undefined
  if (submission.idempotencyKey === undefined) {
    const uncollected = action.collectors === 0 && (action.hold !== undefined || (endedFor ?? 0) < REJOIN_MS)
    return endedFor === undefined || uncollected ? action : undefined
  }
  if (action.fingerprint === identity.fingerprint) return action
  const message = 'This idempotency key was already used with another tool, other arguments or another mode.'
  throw new EgretError('unprocessable', 'idempotency_conflict', message, { param: 'Idempotency-Key' })
}

function heldTwin(session: Session, tenant: Tenant, { fingerprint }: Identity): Action | undefined {
  for (const open of session.openActions.values()) {
    if (!open.hold || open.fingerprint !== fingerprint) continue
    const action = current(session, tenant, open.position)
    if (action.phase.name !== 'ended') return action
  }
  return undefined
}

/**
 * Counts a caller as collecting a joinable action's ending. One that is waiting when the action ends is counted
 * in that commit, which saves a write; one that finds it ended is counted here.
 */
export async function collecting(
  session: Session,
  tenant: Tenant,
  action: Action,
  wait: () => Promise<Action>,
): Promise<Action> {
  const { position } = action
  if (action.phase.name === 'ended') return countCollectors(session, tenant, action, 1)
  const count = (change: number): void => {
    const waiting = (session.collectors.get(position) ?? 0) + change
    if (waiting === 0) session.collectors.delete(position)
    else session.collectors.set(position, waiting)
  }
  count(1)
  try {
    return await wait()
  } finally {
    count(-1)
  }
}

export function countCollectors(session: Session, tenant: Tenant, action: Action, change: 1 | -1): Action {
  const { collectors } = action
  if (collectors === undefined) return action
  return session.change(tenant, action, (step) => step.update({ collectors: Math.max(0, collectors + change) }))
}
