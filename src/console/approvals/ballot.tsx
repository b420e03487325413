// The form that answers a held call, and what a person should know before they press Approve.
import { hashText } from '../../core/crypto/hash.ts'
import type { ActionView, ApprovalView } from '../../core/wire/action.ts'
import { coveringStop } from '../../gate/action/stops.ts'
import { mayCall } from '../api.ts'
import type { ConsoleVisit } from '../page.ts'
import { Checkbox, Form, TextArea } from '../ui/forms.tsx'
import { Notice } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'
import { stillNeeded } from './votes.tsx'

export const ANSWER = 'POST /v1/actions/{id}/answer'

interface BallotProps {
  visit: ConsoleVisit
  action: ActionView
  approval: ApprovalView
  /** The text of the statement beside it. */
  shown: string
}

export function Ballot({ visit, action, approval, shown }: BallotProps): Html {
  const { caller, tenant } = visit
  if (!mayCall(caller, ANSWER)) return <p class="none">You can read this call. Only an approver can answer it.</p>
  const { you, can_remember } = approval
  const mayApprove = you !== 'approved' && you !== 'own_call'
  const stop = coveringStop(tenant, tenant.stops, { ...action, calledAs: action.called_as })
  const needed = <Text>{stillNeeded(approval)}</Text>
  return (
    <Form
      visit={visit}
      intent="answer"
      hidden={{ args_hash: action.args_hash, shown: hashText(shown) }}
      class="pad stack ballot"
    >
      {you === 'approved' && <Notice tone="good">You have approved. It still needs {needed}.</Notice>}
      {you === 'not_needed' && <Notice tone="plain">Your approval would not help. It still needs {needed}.</Notice>}
      {you === 'own_call' && (
        <Notice tone="warn">This call is made for you, so someone else must approve it. You can decline it.</Notice>
      )}
      {stop && mayApprove && (
        <Notice tone="warn">
          An admin has stopped this {stop.scope}. A call that comes to run during a stop is refused, and its approval is
          lost. Wait until the stop is lifted.
        </Notice>
      )}
      <TextArea label="Reason" name="reason" maxlength={2000} required hint="Needed to decline. The agent reads it." />
      {can_remember && mayApprove && (
        <Checkbox name="remember" value="session">
          Remember my approval
          <small>
            For the rest of this session, the same rule will not hold a call with the same targets and amount. Anything
            else in it may differ.
          </small>
        </Checkbox>
      )}
      <div class="row even">
        <button class="danger" type="submit" name="decision" value="decline">
          Decline
        </button>
        {mayApprove && (
          <button class="primary" type="submit" name="decision" value="approve" formnovalidate>
            Approve
          </button>
        )}
      </div>
    </Form>
  )
}
