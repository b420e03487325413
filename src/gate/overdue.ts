// What time and restarts do to an open action. It is applied at every look, so nothing waits on the alarm.
import { EgretError } from '../core/errors.ts'
import { type Action, dueAt } from './action.ts'
import { proceed } from './clearance.ts'
import { EXPIRED, INTERRUPTED } from './denials.ts'
import { MAY_HAVE_RUN } from './run.ts'
import type { Session } from './session.ts'
import type { Tenant } from './tenant.ts'

export function noSuchAction(): EgretError {
  return new EgretError('not_found', 'action_not_found', 'No such action.', { param: 'id' })
}

/** The action as it stands now. */
export function current(session: Session, tenant: Tenant, position: number): Action {
  const action = session.action(position)
  if (!action) throw noSuchAction()
  const { phase, mode } = action
  const isOverdue = dueAt(action) <= session.ports.clock.now()
  const isUntended = !session.tasks.has(position)

  if (phase.name === 'released' && (isOverdue || (mode === 'gateway' && isUntended))) {
    const ending = { status: 'unknown', outcome: 'ABANDONED', reason: MAY_HAVE_RUN } as const
    const errorCode = isOverdue ? 'deadline_passed' : 'interrupted'
    return session.change(tenant, action, (step) => step.end(ending, { source: 'silence' }, { errorCode }))
  }
  if (isOverdue) return session.change(tenant, action, (step) => step.refuse(EXPIRED))
  if (phase.name === 'clearing' && isUntended) return session.change(tenant, action, (step) => step.refuse(INTERRUPTED))
  if (phase.name === 'approved' && mode === 'gateway' && isUntended) {
    const { call } = session.payload(tenant, action)
    if (call) proceed(session, tenant, action, { call })
  }
  return action
}
