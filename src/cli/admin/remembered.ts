import type { StandingApprovalView } from '../../core/wire/remembered.ts'
import { Connection } from '../connection.ts'
import type { ConnectionOptions } from '../options.ts'
import { report, table } from '../terminal.ts'

const PATH = '/v1/remembered'

export async function makeStanding(
  action: string,
  options: ConnectionOptions & { for: string; reason?: string },
): Promise<void> {
  const body = { action, duration: options.for, reason: options.reason }
  const made = await new Connection(options).send<StandingApprovalView>('POST', PATH, { body })
  report(options, made, [`${made.id} stands for the agent ${made.agent} until ${made.expires_at}.`])
}

export async function listStanding(options: ConnectionOptions): Promise<void> {
  const standing = await new Connection(options).list<StandingApprovalView>(PATH)
  const rows = standing.map((one) => [one.id, one.agent, one.tool, one.rules.join(' '), one.action, one.expires_at])
  report(
    options,
    standing,
    table(['ID', 'AGENT', 'TOOL', 'RULES', 'ACTION', 'EXPIRES'], rows, 'No approval is standing.'),
  )
}

export async function revokeStanding(id: string, options: ConnectionOptions): Promise<void> {
  const revoked = await new Connection(options).send<StandingApprovalView>(
    'DELETE',
    `${PATH}/${encodeURIComponent(id)}`,
  )
  report(options, revoked, [`Revoked ${revoked.id}.`])
}
