// A held call in brief, so that a queue of hundreds can be listed without their arguments.
import type { RecordBody } from '../../core/evidence/record.ts'
import { writeJson } from '../../core/json/exact.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { asText } from '../../core/mcp/answers.ts'
import { type Amount, amountOf } from '../../core/money.ts'
import { ORIGINS } from '../../core/policy/vocabulary.ts'
import type { ActionView, ApprovalView } from '../../core/wire/action.ts'
import type { Action } from '../action/action.ts'
import { factsOf } from '../action/view.ts'
import type { Actor } from '../people.ts'
import type { Session } from '../session/session.ts'
import type { Tenant } from '../tenant.ts'
import { approvalShown } from './approval-shown.ts'
import { anchorsOf } from './held-anchors.ts'
import { mayReadHeld } from './show.ts'
import { writtenAmount } from './written-amount.ts'

export interface HeldSummary
  extends Pick<
    ActionView,
    'id' | 'status' | 'tool' | 'agent' | 'rule' | 'reason' | 'classification' | 'created_at' | 'principal'
  > {
  approval: ApprovalView
  amount?: Amount
  /** Where nothing says which unit the amount is in: the number as it is written, to sort by. */
  unsureAmount?: Amount
  /** The least trusted of its addresses. */
  target?: NonNullable<ActionView['anchors']>[number]
  otherTargets: number
  /** Its first few arguments that are short, by name. */
  preview: [name: string, text: string][]
  /** Those of the words that were sought which its arguments hold. */
  mentions: string[]
}

const PREVIEW = { members: 4, chars: 60 }

function previewOf(args: JsonObject): HeldSummary['preview'] {
  const members = Object.entries(args).map(([name, value]): [string, string] => [name, asText(value)])
  return members.filter((member) => member.every(({ length }) => length <= PREVIEW.chars)).slice(0, PREVIEW.members)
}

function amountsOf(
  tenant: Tenant,
  args: JsonObject,
  record?: RecordBody,
): Pick<HeldSummary, 'amount' | 'unsureAmount'> {
  const amount = record?.type === 'decision' ? amountOf(record.inputs) : undefined
  if (amount) return { amount }
  const { major, minor } = writtenAmount(tenant, args)
  const isSure = typeof major === 'object' && typeof minor === 'object' && major.minor === minor.minor && major.currency
  return isSure ? { amount: major } : { unsureAmount: major }
}

/** Undefined unless the action is held and the actor may read it. `words` are in lower case. */
export function heldSummary(
  session: Session,
  tenant: Tenant,
  action: Action,
  actor: Actor,
  words: string[],
): HeldSummary | undefined {
  if (action.phase.name !== 'held' || !mayReadHeld(action, actor)) return undefined
  const { call } = session.payload(tenant, action)
  const { id, status, tool, agent, rule, reason, classification, created_at, approval } = factsOf(
    action,
    session.opened.agent,
    true,
  )
  if (!call || !approval) return undefined
  const [record] = session.journal.records(action.position, action.position + 1)
  const decision: RecordBody | undefined = record && JSON.parse(record.body)
  const anchors = anchorsOf(session, tenant, call) ?? []
  const [target] = anchors.toSorted((a, b) => ORIGINS.indexOf(b.origin) - ORIGINS.indexOf(a.origin))
  const searched = words.length > 0 ? writeJson(call.args).toLowerCase() : ''
  return {
    ...{ id, status, tool, agent, rule, reason, classification, created_at },
    principal: session.opened.personal?.principal?.ref,
    approval: approvalShown(session, action, approval, actor),
    ...amountsOf(tenant, call.args, decision),
    target,
    otherTargets: Math.max(0, new Set(anchors.map(({ value }) => value)).size - 1),
    preview: previewOf(call.args),
    mentions: words.filter((word) => searched.includes(word)),
  }
}
