import { changesBetween } from '../../core/config/difference.ts'
import type { CandidateView, CandidateWritten, Comparison } from '../../core/wire/config.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { warn } from '../admin/check.ts'
import { changeLines } from '../admin/difference.ts'
import { reviewFile } from '../admin/review.ts'
import { Connection, RequestFailure } from '../connection.ts'
import type { ConnectionOptions } from '../options.ts'
import { readTenantFile } from '../tenant-file.ts'
import { print, report, several, table } from '../terminal.ts'
import { type ConfirmOptions, confirm } from './confirm.ts'
import { reportWritten } from './history.ts'

const PATH = '/v1/config/candidate'
const NEWEST_SHOWN = 10

function ruling({ verdict, rule }: Comparison['summary'][number]['was']): string {
  return `${verdict.toLowerCase()} (${rule})`
}

function comparisonLines({ judged, changed, unjudged, summary, differences }: Comparison): string[] {
  const more = unjudged > 0 ? ` ${several(unjudged, 'more call')} could not be judged.` : ''
  const totals = `Judged ${several(judged, 'call')}, with ${several(changed, 'difference')}.${more}`
  if (changed === 0) return [totals]
  const groups = summary.map(({ count, tool, was, would }) => [String(count), tool, ruling(was), ruling(would)])
  const newest = differences.slice(0, NEWEST_SHOWN).map(({ at, action, agent, tool }) => [at, action, agent, tool])
  return [
    totals,
    '',
    ...table(['CALLS', 'TOOL', 'WAS', 'WOULD BE'], groups, ''),
    '',
    ...table(['NEWEST', 'ACTION', 'AGENT', 'TOOL'], newest, ''),
  ]
}

async function read(gateway: Connection): Promise<{ candidate: CandidateView; lines: string[] }> {
  const [candidate, inForce] = await Promise.all([
    gateway.send<CandidateView>('GET', PATH),
    gateway.send('GET', '/v1/config'),
  ])
  const lines = [
    `The candidate that ${candidate.by} proposed at ${candidate.created_at}:`,
    ...changeLines(changesBetween(inForce, candidate.file)),
    '',
    ...comparisonLines(candidate),
    ...(candidate.outdated ? ['The file in force has changed since. Propose the candidate again to promote it.'] : []),
  ]
  return { candidate, lines }
}

export async function put(path: string, options: ConnectionOptions): Promise<void> {
  const source = readTenantFile(path)
  const gateway = new Connection(options)
  const review = await reviewFile(gateway, source)
  const written = await gateway.send<CandidateWritten>('PUT', PATH, { body: source.file }).catch((error: unknown) => {
    throw error instanceof RequestFailure && error.faults ? source.refuse(error.faults) : error
  })
  const all = [...(review?.warnings ?? []), ...written.warnings]
  const warnings = [...new Map(all.map((warning) => [warning.path + warning.message, warning])).values()]
  warn(source, warnings)
  report(options, { ...written, warnings }, [`${path} is the candidate. It judges each call, and enforces nothing.`])
}

export async function show(options: ConnectionOptions): Promise<void> {
  const { candidate, lines } = await read(new Connection(options))
  report(options, candidate, lines)
}

export async function promote(options: ConfirmOptions): Promise<void> {
  const gateway = new Connection(options)
  const { candidate, lines } = await read(gateway)
  if (!options.json) print(lines)
  await confirm(options, lines, 'Put this candidate in force?')
  const written = await gateway.send<ConfigWritten>('POST', `${PATH}/promote`, { body: { id: candidate.id } })
  reportWritten(options, written, 'The candidate')
}

export async function drop(options: ConnectionOptions): Promise<void> {
  report(options, await new Connection(options).send('DELETE', PATH), ['Dropped the candidate.'])
}

export async function monitor(options: ConnectionOptions & { since?: string }): Promise<void> {
  const query = { since: options.since }
  const comparison = await new Connection(options).send<Comparison>('GET', '/v1/config/monitor', { query })
  report(options, comparison, comparisonLines(comparison))
}
