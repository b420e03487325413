// One held call: where an approval link leads.
import { hashText } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import { type Amount, amountOf, money } from '../../core/money.ts'
import type { ActionView, ApprovalView } from '../../core/wire/action.ts'
import { heldIds } from '../../doors/held-queue.ts'
import { readDecided } from '../activity/records.ts'
import { Kept } from '../activity/story.tsx'
import { callApi, mayCall } from '../api.ts'
import { MakeStanding, makeStanding } from '../controls/remembered.tsx'
import { stopReason } from '../controls/stop-reason.tsx'
import { type ConsoleVisit, type Done, type Fields, type Page, withQuery } from '../page.ts'
import { span } from '../ui/format.ts'
import { fieldError } from '../ui/forms.tsx'
import { Back, Card, Facts, Time } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'
import { StatusMark } from '../ui/words.tsx'
import { ANSWER, Ballot } from './ballot.tsx'
import { Ending, wentWrong } from './ending.tsx'
import { select, selectionOf, waitsForMe } from './selection.ts'
import { Request, statementOf } from './statement.tsx'
import { Progress, stillNeeded, Votes } from './votes.tsx'

interface Held {
  visit: ConsoleVisit
  action: ActionView
  approval: ApprovalView
  /** Only while the call is held, and only for those who may read its arguments. */
  statement: ReturnType<typeof statementOf> | undefined
  amount: Amount | undefined
}

async function readHeld(visit: ConsoleVisit): Promise<Held> {
  const action = await callApi<ActionView>(visit, 'GET /v1/actions/{id}', { params: { id: visit.params.id } })
  if (!action.approval) throw new EgretError('not_found', 'not_held', 'This call was never held for approval.')
  const decision = (await readDecided(visit, action.id))?.body
  const statement = action.args && statementOf(action, decision)
  return { visit, action, approval: action.approval, statement, amount: decision && amountOf(decision.inputs) }
}

/** The first call that waits for this person, in the queue as they had filtered and sorted it. */
async function nextPath(visit: ConsoleVisit): Promise<string | undefined> {
  const selection = selectionOf(visit)
  const { fitting } = await select(visit, (await heldIds(visit, selection.after)).ids, selection)
  const next = fitting.find(waitsForMe)
  return next && withQuery(`${visit.base}/approvals/${next.id}`, selection)
}

async function afterAnswer({ visit, amount }: Held, action: ActionView, { decision, remember }: Fields): Promise<Done> {
  const { id, tool, agent, status, approval } = action
  const sum = typeof amount === 'object' ? ` of ${money(amount.minor, amount.currency)}` : ''
  const answered = `You ${decision}d ${tool}${sum} for ${agent}`
  if (wentWrong(action)) return { said: `${answered}, and it did not end well.`, tone: 'warn' }
  const said = [
    `${answered}${status === 'executed' ? ', and it ran' : ''}.`,
    approval?.status === 'pending' && `It still needs ${stillNeeded(approval)}.`,
    decision === 'approve' && remember && 'Your approval is remembered for its session.',
  ]
    .filter(Boolean)
    .join(' ')
  // The answer has been counted, so a queue that cannot be read must not look like its refusal.
  const next = await nextPath(visit).catch(() => undefined)
  if (!next) return { said }
  const link = { href: `${visit.base}/approvals/${id}`, text: 'See the call you answered' }
  return { said: `${said} This is the next call that waits for you.`, link, next }
}

/** The form carries only a digest of the page's text. The text itself is made again here, and must match it. */
async function answer(visit: ConsoleVisit, form: Fields): Promise<Done> {
  const { decision, reason, remember, args_hash = '', shown } = form
  const held = await readHeld(visit)
  const { action, statement } = held
  const text = statement?.text
  if (text !== undefined && hashText(text) !== shown) {
    const message = 'What is known of this call changed after you opened it. Read it again, then answer.'
    throw new EgretError('conflict', 'page_changed', message)
  }
  if (statement && decision === 'decline' && !reason) throw fieldError('reason', 'is needed to decline')
  const body = {
    decision,
    reason,
    args_hash,
    shown_text: text,
    remember: decision === 'approve' ? remember : undefined,
  }
  return afterAnswer(held, await callApi(visit, ANSWER, { params: { id: action.id }, body }), form)
}

function Decision({ visit, action, approval, statement }: Held): Html {
  const isPending = approval.status === 'pending'
  const facts = {
    Status: <StatusMark status={action.status} />,
    Approvals: <Progress approval={approval} />,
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
        {statement && <Ballot visit={visit} action={action} approval={approval} shown={statement.text} />}
      </Card>
    </aside>
  )
}

export const approvalPage: Page = {
  path: '/approvals/:id',
  needs: 'GET /v1/approvals',
  forms: { answer, stand: makeStanding },
  async render(visit) {
    const held = await readHeld(visit)
    const { action, approval, statement } = held
    const content = (
      <>
        <Back href={withQuery(`${visit.base}/approvals`, selectionOf(visit))}>Approvals</Back>
        <div class="split">
          {statement?.markup ?? (
            <div class="stack loose">
              <Request action={action} amount={held.amount} />
              <Ending action={action} approval={approval} />
              {await stopReason(visit, action)}
              {action.kept && <Kept kept={action.kept} />}
              {approval.status !== 'pending' && !action.kept?.args && (
                <p class="hint">Its arguments were shown only while it was held.</p>
              )}
              <MakeStanding visit={visit} action={action} />
            </div>
          )}
          <Decision {...held} />
        </div>
      </>
    )
    return { title: `Approval of ${action.tool}`, content }
  },
}
