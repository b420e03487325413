// One held call: where an approval link leads.
import { hashText } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'

import type { ActionView, ApprovalView } from '../../core/wire/action.ts'
import { personKey } from '../../gate/locator.ts'
import { readDecision } from '../activity/records.tsx'
import { callApi, mayCall } from '../api.ts'
import type { ConsoleVisit, Done, Fields, Page } from '../page.ts'
import { span } from '../ui/format.ts'
import { Form, TextArea } from '../ui/forms.tsx'
import { Back, Card, Facts, Notice, Time, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { STATUS_WORDS, StatusMark } from '../ui/words.tsx'
import { Request, statementOf } from './statement.tsx'

interface Held {
  visit: ConsoleVisit
  action: ActionView
  approval: ApprovalView
  /** Only while the call is held, and only for those who may read its arguments. */
  statement: ReturnType<typeof statementOf> | undefined
}

const ANSWER = 'POST /v1/actions/{id}/answer'

const ENDINGS: Record<ApprovalView['status'], [Tone, string]> = {
  pending: ['plain', 'The rule that held this call names other approvers, so its arguments are not shown to you.'],
  approved: ['good', 'Approved, and the call ran.'],
  declined: ['plain', 'Declined. The call did not run.'],
  expired: ['plain', 'The time for an answer passed. The call did not run.'],
  cancelled: ['plain', 'It ended before it was answered. The call did not run.'],
}

async function readHeld(visit: ConsoleVisit): Promise<Held> {
  const action = await callApi<ActionView>(visit, 'GET /v1/actions/{id}', { params: { id: visit.params.id } })
  if (!action.approval) throw new EgretError('not_found', 'not_held', 'This call was never held for approval.')
  const statement = action.args && statementOf(action, await readDecision(visit, action.id))
  return { visit, action, approval: action.approval, statement }
}

/** The form carries only a digest of the page's text. The text itself is made again here, and must match it. */
async function answer(visit: ConsoleVisit, { decision, reason, args_hash = '', shown }: Fields): Promise<Done> {
  const { action, statement } = await readHeld(visit)
  const text = statement?.text
  if (text !== undefined && hashText(text) !== shown) {
    const message = 'What is known of this call changed after you opened it. Read it again, then answer.'
    throw new EgretError('conflict', 'page_changed', message)
  }
  await callApi(visit, ANSWER, { params: { id: action.id }, body: { decision, reason, args_hash, shown_text: text } })
  return { said: `You ${decision}d ${action.tool}.` }
}

export function Votes({ votes }: Pick<ApprovalView, 'votes'>): Html {
  return (
    <ul class="rows">
      {votes.map(({ decision, approver, at, reason }) => (
        <li class="vote">
          <span class={`dot ${decision === 'approve' ? 'good' : 'bad'}`}>
            <span>
              <Text>{approver}</Text> {decision}d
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

function Ballot({ visit, action, approval, statement }: Held): Html | null {
  if (!statement) return null
  const { caller } = visit
  if (!mayCall(caller, ANSWER)) return <p class="none">You can read this call. Only an approver can answer it.</p>
  const hasApproved = approval.votes.some(({ approver = '' }) => personKey(approver) === personKey(caller.name))
  return (
    <Form
      visit={visit}
      intent="answer"
      hidden={{ args_hash: action.args_hash, shown: hashText(statement.text) }}
      class="pad stack ballot"
    >
      {hasApproved && <Notice tone="good">You have approved. It now waits for someone else.</Notice>}
      <TextArea
        label="Reason"
        name="reason"
        maxlength={2000}
        required
        hint="Needed to decline. The agent can read it."
      />
      <div class="row even">
        <button class="danger" type="submit" name="decision" value="decline">
          Decline
        </button>
        {!hasApproved && (
          <button class="primary" type="submit" name="decision" value="approve" formnovalidate>
            Approve
          </button>
        )}
      </div>
    </Form>
  )
}

function Ending({ action, approval }: Held): Html {
  const [tone, text] = ENDINGS[approval.status]
  if (approval.status !== 'approved' || action.status === 'executed') return <Notice tone={tone}>{text}</Notice>
  if (!action.ended_at) return <Notice tone="good">Approved. The call has not ended yet; reload to follow it.</Notice>
  return (
    <Notice tone="warn">
      Approved, but the call did not end well: {STATUS_WORDS[action.status].text.toLowerCase()}.{' '}
      {action.refusal && <Text>{action.reason}</Text>}
    </Notice>
  )
}

function Decision(held: Held): Html {
  const { visit, action, approval } = held
  const isPending = approval.status === 'pending'
  const approvals = approval.votes.filter(({ decision }) => decision === 'approve').length
  const facts = {
    Status: <StatusMark status={action.status} />,
    Approvals: `${approvals} of ${approval.quorum}`,
    Asked: <Time at={action.created_at} />,
    Expires: isPending && `in ${span(Date.parse(approval.expires_at) - Date.now())}`,
    Session: action.session && <Code>{action.session}</Code>,
    Record: mayCall(visit.caller, 'GET /v1/actions') && (
      <a href={`${visit.base}/activity/actions/${action.id}`}>Classification and receipt</a>
    ),
  }
  return (
    <aside>
      <Card title="Decision">
        <Facts of={facts} />
        <Votes votes={approval.votes} />
        <Ballot {...held} />
      </Card>
    </aside>
  )
}

export const approvalPage: Page = {
  path: '/approvals/:id',
  needs: 'GET /v1/approvals',
  forms: { answer },
  async render(visit) {
    const held = await readHeld(visit)
    const { action, approval, statement } = held
    const content = (
      <>
        <Back href={`${visit.base}/approvals`}>Approvals</Back>
        <div class="split">
          {statement?.markup ?? (
            <div class="stack loose">
              <Request action={action} />
              <Ending {...held} />
              {approval.status !== 'pending' && <p class="hint">Arguments are shown only while a call is held.</p>}
            </div>
          )}
          <Decision {...held} />
        </div>
      </>
    )
    return { title: `Approval of ${action.tool}`, content }
  },
}
