// Asking the remote authority about a call that the gate would itself release, and acting on what it says.
import { EgretError } from '../../core/errors.ts'
import { DEFAULT_APPROVAL } from '../../core/policy/advice.ts'
import type { Action } from '../action/action.ts'
import { type Denial, INTERRUPTED, REFUSING } from '../action/denials.ts'
import type { ActionEvent } from '../action/events.ts'
import { reduce } from '../calls/decision.ts'
import type { Session } from '../session/session.ts'
import type { Call } from '../submission.ts'
import { type Tenant, windowFor } from '../tenant.ts'
import { questionId } from './notices.ts'
import { asksForPerson, type Consultation, permits, type RemoteCall, type Ruling } from './port.ts'
import type { RemoteSession } from './remote-session.ts'

export interface Consulted {
  /** One for each time that it was asked: of the call, and then of each person's answer. */
  rulings: Ruling[]
  consultation: Consultation
  denial?: Denial
  /** It wants a person's approval that it has not been sent. */
  waits?: boolean
}

/** Break-glass skips the authority. A shadow window is about this tenant's own policy, and does not. */
export function needsAuthority({ opened, journal }: Session, tenant: Tenant): boolean {
  return tenant.config.authority !== undefined && windowFor(tenant, opened.agent, journal.now())?.kind !== 'break_glass'
}

/** Commits nothing of the action's, and every question is a replay when asked again, so a restart can start over. */
export async function consult(
  session: Session,
  remote: RemoteSession,
  tenant: Tenant,
  action: Action,
  call: Call,
): Promise<Consulted> {
  const votes = action.personal?.votes ?? []
  const rulings: Ruling[] = []
  let consultation = action.consultation ?? { relayed: 0 }
  const recorded = remote.recordedCall(action.position)
  if (!recorded) return { rulings, consultation, denial: INTERRUPTED }
  const remoteCall: RemoteCall = { ...recorded, kept: recorded.kept ?? reduce(session, tenant, call).kept }
  try {
    // Those who approved the call under this tenant's own rules are not asked a second time.
    while (!consultation.ruling || (asksForPerson(consultation.ruling) && consultation.relayed < votes.length)) {
      const { ruling: before, relayed } = consultation
      const vote = votes[relayed]
      const answer = before && vote && { to: before.action, vote }
      const sent = answer ? relayed + 1 : 0
      const asked = { id: questionId(action.id, sent), call: remoteCall, answer }
      const ruling = await remote.ask(tenant, asked, 'deciding')
      const { action: remoteAction, decision, verdict, effect } = ruling
      rulings.push(ruling)
      consultation = { ruling: { action: remoteAction, decision, verdict, effect }, relayed: sent }
    }
  } catch (error) {
    if (!(error instanceof EgretError)) throw error
    const reason = `${error.message} No call runs without its decision, so this one did not.`
    return {
      rulings,
      consultation,
      denial: { status: 'denied', refusal: { by: 'authority', code: error.code }, reason },
    }
  }
  return { rulings, consultation, denial: denialOf(rulings.at(-1)), waits: asksForPerson(consultation.ruling) }
}

/** `tenantUrl` is absent only for a call that has been held before, and keeps its link. */
export function holdForAuthority({ rulings }: Consulted, call: Call, tenantUrl = ''): ActionEvent {
  const reason = withReason('The remote authority asks that a person approve this call.', rulings.at(-1))
  return { type: 'hold', call, terms: DEFAULT_APPROVAL, by: 'authority', tenantUrl, reason }
}

function denialOf(ruling: Ruling | undefined): Denial | undefined {
  const status = ruling && !permits(ruling) ? REFUSING[ruling.verdict] : undefined
  if (!ruling || !status) return undefined
  const refusal = { by: 'authority', code: `authority_${ruling.verdict.toLowerCase()}` } as const
  return { status, refusal, reason: withReason(`The remote authority answered ${ruling.verdict}.`, ruling) }
}

function withReason(sentence: string, ruling: Ruling | undefined): string {
  return ruling?.reason ? `${sentence} ${ruling.reason}` : sentence
}
