// Finds the earlier action that a call's keys stand for.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import type { Action } from '../action/action.ts'
import { type CallKey, checkRepeat, keyedId, REJOIN_MS, REPLAY_MS } from '../keys.ts'
import type { Session } from '../session/session.ts'
import type { Submission } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import type { Runner } from './runner.ts'

export interface CallIdentity {
  argsHash: Digest
  fingerprint: string
}

/** Whether a key still finds its action. `endedFor` is -1 for an action that is open. */
const STILL_HOLDS: Record<CallKey['lasts'], (action: Action, endedFor: number) => boolean> = {
  day: (_action, endedFor) => endedFor < REPLAY_MS,
  until_collected: ({ collectors, hold }, endedFor) =>
    endedFor < 0 || (collectors === 0 && endedFor < (hold ? REPLAY_MS : REJOIN_MS)),
  while_held: ({ hold }, endedFor) => hold !== undefined && endedFor < 0,
  session: () => true,
}

export function identify(tenant: Tenant, { call, mode }: Pick<Submission, 'call' | 'mode'>): CallIdentity {
  const argsHash = call.reduced?.argsHash ?? hashCanonical(call.args)
  return { argsHash, fingerprint: keyedId(tenant, `call|${mode}|${call.tool}|${argsHash}`) }
}

/** The ids under which a new action is stored. A hold is found among the open actions, and needs none. */
export function storedKeys(keys: CallKey[], fingerprint: string): string[] {
  return keys.filter(({ lasts }) => lasts !== 'while_held').map(({ id = fingerprint }) => id)
}

/** Throws where a key was used for another call. */
export function earlierAction(
  session: Session,
  runner: Runner,
  tenant: Tenant,
  keys: CallKey[],
  fingerprint: string,
): Action | undefined {
  for (const key of session.info ? keys : []) {
    for (const { position } of candidates(session, key, fingerprint)) {
      const action = runner.current(tenant, position)
      const endedFor = action.phase.name === 'ended' ? Math.max(0, session.ports.clock.now() - action.phase.at) : -1
      if (!STILL_HOLDS[key.lasts](action, endedFor)) continue
      checkRepeat(key, action.fingerprint, fingerprint)
      return action
    }
  }
  return undefined
}

function candidates(session: Session, { id, lasts }: CallKey, fingerprint: string): Action[] {
  if (lasts === 'while_held')
    return [...session.openActions.values()].filter((open) => open.fingerprint === fingerprint)
  const stored = session.ports.store.actionByKey(id ?? fingerprint)
  return stored ? [stored] : []
}
