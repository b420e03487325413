// What became of a held call, and what there is to do about it.
import type { Refusal } from '../../core/evidence/record.ts'
import type { ActionView, ApprovalView } from '../../core/wire/action.ts'
import { Notice, type Tone } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'

const UNAPPROVED: Record<Exclude<ApprovalView['status'], 'approved'>, string> = {
  pending: 'The rule that held this call names other approvers, so its arguments are not shown to you.',
  declined: 'Declined. The call did not run.',
  expired: 'The time for an answer passed. The call did not run.',
  cancelled: 'It ended before it was answered. The call did not run.',
}

const ASK_AGAIN = 'the agent must make the call again, and it will need a new approval.'

const REMEDIES: Partial<Record<Refusal['by'], string>> = {
  stop: `Once an admin has lifted the stop, ${ASK_AGAIN}`,
  budget: `Once the budget has reset or an admin has raised it, ${ASK_AGAIN}`,
  breaker: `Once the server answers again, ${ASK_AGAIN}`,
}

function afterApproval(action: ActionView): [Tone, string] {
  const { status, refusal, reason, failure, mode, ended_at } = action
  if (status === 'executed') return ['good', 'Approved, and the call ran.']
  if (status === 'approved') return ['good', 'Approved. The call runs when its agent comes back for it.']
  if (!ended_at) return ['good', 'Approved. The call has not ended yet; reload to follow it.']
  if (refusal?.code === 'answered') return ['good', 'Approved. The call went on as a new action of the same agent.']
  if (refusal) {
    return [
      'warn',
      `Approved, but the call did not run. ${reason} ${REMEDIES[refusal.by] ?? `If it is still wanted, ${ASK_AGAIN}`}`,
    ]
  }
  const code = failure ? ` (${failure.code})` : ''
  if (status === 'unknown') {
    const cause = mode === 'caller' ? 'its agent did not report how it ended' : 'no clear answer came from the tool'
    const remedy =
      'It will not be sent again. Check in the tool’s own system whether it took effect before you approve the same call again.'
    return ['warn', `Approved, but nobody knows whether the call ran: ${cause}${code}. ${remedy}`]
  }
  const cause = mode === 'caller' ? 'its agent reported a failure' : 'the tool or its server gave an error'
  return [
    'warn',
    `Approved, but the call failed: ${cause}${code}. The agent has the details. If it is still wanted, ${ASK_AGAIN}`,
  ]
}

export function Ending({ action, approval: { status } }: { action: ActionView; approval: ApprovalView }): Html {
  const [tone, text] = status === 'approved' ? afterApproval(action) : (['plain', UNAPPROVED[status]] as const)
  return (
    <Notice tone={tone}>
      <Text>{text}</Text>
    </Notice>
  )
}

/** Whether the person who approved the call must be told more than that it went through. */
export function wentWrong(action: ActionView): boolean {
  return action.approval?.status === 'approved' && afterApproval(action)[0] !== 'good'
}
