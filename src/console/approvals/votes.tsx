// Who has answered a held call, and who is still needed.
import type { ApprovalView } from '../../core/wire/action.ts'
import { Time } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'

type Requirement = NonNullable<ApprovalView['requirements']>[number]

const MAX_NAMED = 6

function whoOf({ approvers }: Requirement): string {
  if (!approvers) return 'any approver'
  const more = approvers.length - MAX_NAMED
  return [...approvers.slice(0, MAX_NAMED), ...(more > 0 ? [`${more} others`] : [])].join(' or ')
}

/** Such as "1 more approval from lee or sam, and 1 approval from kim". */
export function stillNeeded({ requirements = [] }: ApprovalView): string {
  const unmet = requirements.filter(({ approvals, quorum }) => approvals < quorum)
  const needs = unmet.map((one) => {
    const count = one.quorum - one.approvals
    return `${count}${one.approvals > 0 ? ' more' : ''} approval${count > 1 ? 's' : ''} from ${whoOf(one)}`
  })
  return needs.join(', and ')
}

/** Each rule counts its own approvers, so there is no one total to count towards. */
export function Progress({ approval: { requirements, votes } }: { approval: ApprovalView }): Html {
  if (!requirements) return <>{votes.filter(({ decision }) => decision === 'approve').length}</>
  return (
    <ul>
      {requirements.map((one) => (
        <li class={`dot ${one.approvals >= one.quorum ? 'good' : 'warn'}`}>
          <span>
            {Math.min(one.approvals, one.quorum)} of {one.quorum} from <Text>{whoOf(one)}</Text>
          </span>
        </li>
      ))}
    </ul>
  )
}

export function Votes({ votes }: Pick<ApprovalView, 'votes'>): Html {
  return (
    <ul class="rows">
      {votes.map(({ decision, approver, at, reason, erased }) => (
        <li class="vote">
          <span class={`dot ${decision === 'approve' ? 'good' : 'bad'}`}>
            <span>
              {erased ? 'Someone whose name was erased' : <Text>{approver}</Text>} {decision}d
            </span>
          </span>
          <small>
            <Time at={at} />
          </small>
          {reason && (
            <q>
              <Text>{reason}</Text>
            </q>
          )}
        </li>
      ))}
    </ul>
  )
}
