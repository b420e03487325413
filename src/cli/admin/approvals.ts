import type { Origin } from '../../core/policy/vocabulary.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { Connection } from '../connection.ts'
import type { ConnectionOptions } from '../options.ts'
import { ascii, jsonLines, report, table } from '../terminal.ts'

export interface AnswerOptions extends ConnectionOptions {
  reason?: string
  approver?: string
  remember?: boolean
}

const ORIGINS: Record<Origin, string> = {
  request: "named in the user's request",
  perimeter: 'inside your perimeter',
  field: 'first seen as a field returned',
  unseen: 'not seen before in this session',
  prose: 'first seen in the text returned',
}

function actionPath(id: string): string {
  return `/v1/actions/${encodeURIComponent(id)}`
}

function votesOf({ approval }: ActionView): string | undefined {
  if (!approval) return undefined
  const { votes, quorum, requirements = [] } = approval
  const approvals = votes.filter(({ decision }) => decision === 'approve').length
  if (requirements.length < 2) return `${approvals} of ${Math.max(quorum, approvals)}`
  return requirements
    .map((one) => `${Math.min(one.approvals, one.quorum)} of ${one.quorum} (${one.approvers?.join(', ') ?? 'anyone'})`)
    .join(' and ')
}

function section(title: string, lines: string[] = []): string[] {
  return lines.length === 0 ? [] : ['', title, ...lines.map((line) => `  ${line}`)]
}

/** What an agent wrote is quoted as JSON, so none of it can pass for a line of ours. */
function describe(action: ActionView): string[] {
  const { approval, anchors, args, principal } = action
  const facts = {
    Action: action.id,
    Status: action.status,
    Tool: action.tool,
    Agent: action.agent,
    Principal: principal && JSON.stringify(principal),
    Rule: action.rule,
    Why: (approval?.status === 'pending' && approval.reasons?.map(({ reason }) => reason).join(' ')) || action.reason,
    Approvals: votesOf(action),
    Expires: approval?.status === 'pending' ? approval.expires_at : undefined,
  }
  const votes = approval?.votes.map(({ at, decision, approver = '', reason }) =>
    [at, decision, approver, reason && JSON.stringify(reason)].filter(Boolean).join('  '),
  )
  const addresses = anchors?.map(({ path, value, origin, first_seen_in: tool }) => {
    const source = origin === 'field' || origin === 'prose' ? ` by ${tool ?? 'a tool'}` : ''
    const met = origin === 'prose' && !tool ? 'origin unknown: too many addresses to track' : ORIGINS[origin] + source
    return `${ascii(JSON.stringify(value))} in ${JSON.stringify(path)}: ${met}`
  })
  // The facts come last, where long arguments cannot push them off the screen.
  return [
    ...section('Arguments', args && jsonLines(args)),
    ...section('Addresses', addresses),
    ...section('Answers', votes),
    '',
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `${name.padEnd(11)}${value}` : [])),
  ].slice(1)
}

export async function listApprovals(options: ConnectionOptions): Promise<void> {
  const held = await new Connection(options).list<ActionView>('/v1/approvals')
  const rows = held.map((one) => [one.id, one.tool, one.agent, one.rule, votesOf(one), one.approval?.expires_at])
  report(options, held, table(['ID', 'TOOL', 'AGENT', 'RULE', 'APPROVALS', 'EXPIRES'], rows, 'No call is waiting.'))
}

export async function showApproval(id: string, options: ConnectionOptions): Promise<void> {
  const action = await new Connection(options).send<ActionView>('GET', actionPath(id))
  report(options, action, describe(action))
}

export async function answer(decision: 'approve' | 'decline', id: string, options: AnswerOptions): Promise<void> {
  const body = {
    decision,
    reason: options.reason,
    approver: options.approver,
    remember: options.remember ? 'session' : undefined,
  }
  const action = await new Connection(options).send<ActionView>('POST', `${actionPath(id)}/answer`, { body })
  const standing = action.status === 'pending_approval' ? `has ${votesOf(action)} approvals` : `is now ${action.status}`
  report(options, action, [
    `${decision === 'approve' ? 'Approved' : 'Declined'}. The call to ${action.tool} ${standing}.`,
  ])
}
