import { changesBetween } from '../../core/config/difference.ts'
import { faultText } from '../../core/validate.ts'
import type { Page } from '../../core/wire/common.ts'
import type { Revision, WholeRevision } from '../../core/wire/config.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { changeLines } from '../admin/difference.ts'
import { Connection } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { yamlLines } from '../source-file.ts'
import { print, remark, report, table } from '../terminal.ts'
import { type ConfirmOptions, confirm } from './confirm.ts'

function newest(gateway: Connection, limit: number): Promise<Page<Revision>> {
  return gateway.send('GET', '/v1/config/history', { query: { limit } })
}

async function inForce(gateway: Connection): Promise<number> {
  return (await newest(gateway, 1)).data[0]?.revision ?? 1
}

function previous(revision: number): number {
  if (revision > 1) return revision - 1
  throw new CommandFailure('The tenant file has only one revision.')
}

function read(gateway: Connection, revision: number): Promise<WholeRevision> {
  return gateway.send('GET', `/v1/config/history/${revision}`)
}

async function compare(gateway: Connection, from: number, to: number): Promise<ReturnType<typeof changesBetween>> {
  const [before, after] = await Promise.all([read(gateway, from), read(gateway, to)])
  return changesBetween(before.file, after.file)
}

export async function list(options: ConnectionOptions & { limit: number }): Promise<void> {
  const { data, next_cursor } = await newest(new Connection(options), options.limit)
  const rows = data.map(({ revision, at, by, restores, promotes, moved_to }) => [
    String(revision),
    at,
    by?.name,
    by?.role,
    restores
      ? `rollback to ${restores}`
      : promotes
        ? 'promoted candidate'
        : moved_to
          ? `moved to ${moved_to}`
          : 'applied',
  ])
  report(options, data, table(['REVISION', 'AT', 'BY', 'ROLE', 'HOW'], rows, ''))
  if (next_cursor !== null) remark('There are older revisions. Raise --limit to see them.')
}

export async function show(revision: number | undefined, options: ConnectionOptions): Promise<void> {
  const gateway = new Connection(options)
  const { file } = await read(gateway, revision ?? (await inForce(gateway)))
  report(options, file, yamlLines(file))
}

export async function diff(
  from: number | undefined,
  to: number | undefined,
  options: ConnectionOptions,
): Promise<void> {
  const gateway = new Connection(options)
  const later = to ?? (await inForce(gateway))
  const earlier = from ?? previous(later)
  const changes = await compare(gateway, earlier, later)
  const heading =
    changes.length > 0 ? `From revision ${earlier} to ${later}:` : `Revisions ${earlier} and ${later} are the same.`
  report(options, { from: earlier, to: later, changes }, [heading, ...changeLines(changes)])
}

export function reportWritten(options: ConnectionOptions, written: ConfigWritten, what: string): void {
  remark(...written.warnings.map((warning) => `Warning: ${faultText(warning)}`))
  report(options, written, [`${what} is in force, as revision ${written.revision}.`])
}

export async function rollback(wanted: number | undefined, options: ConfirmOptions): Promise<void> {
  const gateway = new Connection(options)
  const replaces = await inForce(gateway)
  const revision = wanted ?? previous(replaces)
  const lines = [
    `From revision ${replaces} back to ${revision}:`,
    ...changeLines(await compare(gateway, replaces, revision)),
  ]
  if (!options.json) print(lines)
  await confirm(options, lines, 'Roll back?')
  const written = await gateway.send<ConfigWritten>('POST', '/v1/config/rollback', { body: { revision, replaces } })
  reportWritten(options, written, `The file of revision ${revision}`)
}
