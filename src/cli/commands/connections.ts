import type { Command } from 'commander'
import type { ConnectionView } from '../../core/wire/connections.ts'
import { Connection } from '../connection.ts'
import { type ConnectionOptions, connected } from '../options.ts'
import { report, table } from '../terminal.ts'

const pathOf = (upstream: string): string => `/v1/connections/${encodeURIComponent(upstream)}`

async function list(options: ConnectionOptions & { principal?: string; upstream?: string }): Promise<void> {
  const { principal, upstream } = options
  const all = await new Connection(options).list<ConnectionView>('/v1/connections', { principal, upstream })
  const rows = all.map((one) => [one.principal, one.upstream, one.status, one.connected_at, one.scope ?? ''])
  const heads = ['PRINCIPAL', 'UPSTREAM', 'STATUS', 'CONNECTED', 'SCOPE']
  report(options, all, table(heads, rows, 'There are no connections.'))
}

async function link(upstream: string, principal: string, options: ConnectionOptions): Promise<void> {
  const gateway = new Connection(options)
  const made = await gateway.send<{ connect_url: string }>('POST', `${pathOf(upstream)}/link`, { body: { principal } })
  report(options, made, [made.connect_url])
}

async function revoke(upstream: string, principal: string, options: ConnectionOptions): Promise<void> {
  const revoked = await new Connection(options).send('DELETE', pathOf(upstream), { query: { principal } })
  report(options, revoked, [`Revoked the connection of ${principal} to ${upstream}.`])
}

export function registerConnections(program: Command): void {
  const connections = program.command('connections').description("List and revoke users' connections to their accounts")
  connected(connections, 'list', 'List connections; a token is never shown')
    .option('--principal <principal>', "only this principal's")
    .option('--upstream <name>', 'only those to this upstream')
    .action(list)
  connected(connections, 'link', 'Print the link with which a principal connects')
    .argument('<upstream>', "the upstream's name")
    .argument('<principal>', 'the person whose account it is')
    .action(link)
  connected(connections, 'revoke', 'Revoke a connection, here and at its provider')
    .argument('<upstream>', "the upstream's name")
    .argument('<principal>', 'the person whose account it is')
    .action(revoke)
}
