// Finds the remembered approvals that stand in for a hold.
import type { Digest } from '../../core/crypto/hash.ts'
import type { RememberedUse } from '../../core/evidence/record.ts'
import type { Judgement } from '../calls/decision.ts'
import type { Session } from '../session/session.ts'
import type { RuleTargets, Tenant } from '../tenant.ts'
import { targetsOf } from './targets.ts'

export interface Recalled {
  /** What an approval of this call could be remembered for. */
  targets?: RuleTargets
  /** Present where every rule that holds the call has been approved for each of its targets. */
  remembered?: RememberedUse[]
}

export function recall(session: Session, tenant: Tenant, judgement: Judgement, argsHash: Digest, at: number): Recalled {
  const { decision, inputs, reduced, advice } = judgement
  // Rules that name different approvers need several people, as a quorum does.
  if (decision.verdict !== 'STEP_UP' || decision.effect !== 'enforced' || advice.approval?.requirements.length !== 1)
    return {}
  const explained = session.context.origins.explain(reduced.anchors)
  const trusted = new Set(
    explained.filter(({ origin }) => origin === 'request' || origin === 'perimeter').map(({ token }) => token),
  )
  const targets = targetsOf(tenant, {
    decision,
    inputs,
    args: reduced.args,
    anchors: reduced.anchors,
    argsHash,
    trusted,
  })
  if (!targets) return {}

  const approvals = session.context.remembered
  for (const { id, agent, expiresAt, rules } of tenant.standingApprovals ?? []) {
    if (agent !== inputs.agent || expiresAt <= at) continue
    for (const target of rules.flatMap((one) => one.targets)) approvals.set(target, id)
  }
  const uses = targets.flatMap(({ rule, targets }) =>
    Array.from(new Set(targets.map((target) => approvals.get(target))), (approval) => ({ rule, approval })),
  )
  return uses.every((use): use is RememberedUse => use.approval !== undefined) ? { remembered: uses } : { targets }
}
