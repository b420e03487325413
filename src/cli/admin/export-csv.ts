// `egret export --csv`: the log's actions, for a spreadsheet.
import { HOUR, isoTime } from '../../core/duration.ts'
import type { BundleLine, HeaderLine } from '../../core/evidence/bundle.ts'
import { readBundle } from '../../core/evidence/bundle-reader.ts'
import { READ_BACK_WITHIN_MS } from '../../core/limits.ts'
import { Connection } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import { type Content, writeWhole } from '../files.ts'
import { report, several } from '../terminal.ts'
import { ActionRows } from './action-rows.ts'
import type { ExportOptions } from './export.ts'
import { withProgress } from './export-progress.ts'

/** The log is read this far past `until`, so that the period's last calls have their read-backs. */
const MARGIN_MS = READ_BACK_WITHIN_MS + HOUR

type Query = Record<string, string | number | boolean | undefined>

export async function exportActions(path: string, options: ExportOptions): Promise<void> {
  const { session, action, from, to, since, until, details = false } = options
  const gateway = new Connection(options)
  const rows = new ActionRows((at) => (since === undefined || since <= at) && (until === undefined || at < until))

  /** Adds a bundle's records until `isEnough`, and gives its header. */
  async function read(query: Query, isEnough: () => boolean = () => false): Promise<HeaderLine | undefined> {
    const response = await gateway.open('GET', '/v1/evidence', { query: { ...query, details } })
    let header: HeaderLine | undefined
    try {
      for await (const { value } of readBundle(withProgress(response.body ?? []))) {
        const line = value as BundleLine
        if (line.type === 'header') header = line
        if (line.type === 'record') rows.add(line)
        if (line.type === 'end' || (line.type === 'record' && isEnough())) return header
      }
    } catch (error) {
      throw new CommandFailure(`The export broke off (${(error as Error).message}). Run it again.`)
    }
    throw new CommandFailure('The export broke off. Run it again.')
  }

  async function* csv(): Content {
    const isInOrder = until !== undefined && (since === undefined || since < until)
    const header = await read({
      session,
      action,
      from,
      to,
      since,
      until: isInOrder ? isoTime(Date.parse(until) + MARGIN_MS) : until,
    })
    // A held call may end days after the period.
    if (until && rows.hasOpen && header?.scope === 'range') await read({ from: header.to }, () => !rows.hasOpen)
    // Only a session's first record names its principal.
    for (const id of details ? rows.ofUnopenedSessions() : []) await read({ action: id }, () => true)
    yield* rows.csv(details)
  }

  await writeWhole([[path, csv()]], details ? 0o600 : 0o666)
  if (path !== '-')
    report(options, { file: path, actions: rows.count }, [`Wrote ${path} (${several(rows.count, 'action')}).`])
}
