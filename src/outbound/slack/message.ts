// A held call as a Slack message, from its hold to its end.
import type { KnownBlock } from '@slack/types'
import { hashCanonical } from '../../core/crypto/hash.ts'
import { SECOND } from '../../core/duration.ts'
import type { Status } from '../../core/evidence/record.ts'
import { writeJson } from '../../core/json/exact.ts'
import type { ApprovalRequirement } from '../../core/policy/advice.ts'
import { ascii, visible } from '../../core/visible.ts'
import type { ActionView, ApprovalView } from '../../core/wire/action.ts'
import { TRANSFERRED } from '../../gate/action/denials.ts'
import { button, codeBlock, type Fact, factsBlock, headingBlock, linkButton } from './blocks.ts'

export interface HeldCall {
  action: Omit<ActionView, 'receipt'>
  approval: ApprovalView
  requirements: readonly ApprovalRequirement[]
  /** Where several rules hold it. */
  reasons?: ApprovalView['reasons']
}

export interface SlackMessage {
  /** What a notification shows. */
  text: string
  blocks: KnownBlock[]
}

const MAX_ARGUMENT_CHARS = 3000
const MAX_LISTED = 5

const STATES: Record<Exclude<Status, 'pending_approval'>, string> = {
  approved: 'Approved, and not yet run',
  authorized: 'Approved, and running',
  running: 'Approved, and running',
  executed: 'Approved, and ran',
  failed: 'Approved, but failed',
  unknown: 'Approved, but nobody knows whether it took effect',
  denied: 'Refused',
  needs_change: 'Refused until it is changed',
  deferred: 'Deferred',
  expired: 'Expired',
  cancelled: 'Cancelled',
  skipped: 'Not run',
}

/** Shows arguments where `action` has them, and only while the call waits. */
export function messageOf(call: HeldCall): SlackMessage {
  const { action, approval } = call
  if (action.status === 'pending_approval') return waiting(call)
  const text = `${stateOf(call, action.status)}: ${action.agent} asked to call ${action.tool}`
  const link: KnownBlock = { type: 'actions', elements: [linkButton(approval.url)] }
  const facts = [...people(call), ['Action', action.id] satisfies Fact]
  return { text, blocks: [headingBlock(text), factsBlock(facts), link] }
}

function stateOf({ action: { refusal }, approval }: HeldCall, status: keyof typeof STATES): string {
  if (approval.status === 'declined') return 'Declined'
  if (refusal?.code === TRANSFERRED.refusal.code) return 'Approved, and made again as a new call'
  if (approval.status === 'approved' && refusal) return `Approved, but not run (${refusal.code})`
  return STATES[status]
}

function waiting(call: HeldCall): SlackMessage {
  const { action, approval, requirements, reasons = [action] } = call
  const text = `${action.agent} wants to call ${action.tool}`
  const args = wholeArguments(action)
  const facts: Fact[] = [
    ...reasons.slice(0, MAX_LISTED).map(({ reason }): Fact => ['Held because', reason]),
    ...requirements.slice(0, MAX_LISTED).map(needs),
    ...people(call),
    ...plantedAddresses(action),
  ]
  const approve = button('approve', 'Approve', { style: 'primary', value: `${action.id} ${action.args_hash}` })
  const decline = button('decline', 'Decline', { style: 'danger', value: action.id })
  const at = Math.floor(Date.parse(approval.expires_at) / SECOND)
  const expiry = `Expires <!date^${at}^{date_short_pretty} at {time}|${approval.expires_at}>.`
  const withheld = action.args ? 'Its arguments cannot be shown whole here.' : 'Its arguments are not shown here.'
  const note = args === undefined ? `${expiry} ${withheld} Open the call to read and approve it.` : expiry
  const blocks: KnownBlock[] = [
    headingBlock(text),
    factsBlock(facts),
    ...(args === undefined ? [] : [codeBlock(args)]),
    { type: 'context', elements: [{ type: 'mrkdwn', text: note }] },
    { type: 'actions', elements: [...(args === undefined ? [] : [approve]), decline, linkButton(approval.url)] },
  ]
  return { text, blocks }
}

/** Nobody is offered Approve for a part of a call: not where it is too long, nor where its caller kept some back. */
function wholeArguments({ args, args_hash }: HeldCall['action']): string | undefined {
  if (args === undefined || writeJson(args).length > MAX_ARGUMENT_CHARS) return undefined
  const text = writeJson(args, 2).split('\n').map(visible).join('\n')
  return text.length <= MAX_ARGUMENT_CHARS && hashCanonical(args) === args_hash ? text : undefined
}

function needs({ quorum, approvers }: ApprovalRequirement): Fact {
  return ['Needs', `${quorum} ${approvers ? `of ${approvers.join(', ')}` : `approver${quorum === 1 ? '' : 's'}`}`]
}

function people({ action, approval }: HeldCall): Fact[] {
  const by = (decision: string): string =>
    approval.votes.flatMap((vote) => (vote.decision === decision ? (vote.approver ?? []) : [])).join(', ')
  const facts: Fact[] = [
    ['For', action.principal ?? ''],
    ['Approved by', by('approve')],
    ['Declined by', by('decline')],
  ]
  return facts.filter(([, value]) => value !== '')
}

function plantedAddresses({ anchors = [] }: HeldCall['action']): Fact[] {
  return anchors
    .filter(({ origin, first_seen_in }) => origin === 'prose' && first_seen_in !== undefined)
    .slice(0, MAX_LISTED)
    .map(({ value, first_seen_in }) => [`First seen in text from ${first_seen_in}`, ascii(value)])
}
