import { Document, isNode } from 'yaml'
import { DAY, isoTime } from '../../core/duration.ts'
import type { ActionSummary } from '../../core/wire/action.ts'
import type { Page } from '../../core/wire/common.ts'
import type { KnownTools } from '../../core/wire/config.ts'
import { Connection } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { remark, report, several } from '../terminal.ts'
import { NEW_TOOLS, type Suggestion, suggestion } from './suggestion.ts'

export interface SuggestOptions extends ConnectionOptions {
  days: number
}

const MAX_CALLS = 100_000
const PAGE = 1000

async function recentCalls(gateway: Connection, days: number): Promise<ActionSummary[]> {
  const since = isoTime(Math.max(0, Date.now() - days * DAY))
  const calls: ActionSummary[] = []
  let cursor: string | undefined
  do {
    const page = await gateway.send<Page<ActionSummary>>('GET', '/v1/actions', {
      query: { since, limit: PAGE, cursor },
    })
    calls.push(...page.data)
    cursor = page.next_cursor ?? undefined
  } while (cursor !== undefined && calls.length < MAX_CALLS)
  if (cursor !== undefined)
    remark(`Only the newest ${several(MAX_CALLS, 'call')} were read, from ${calls.at(-1)?.created_at}.`)
  return calls
}

function commented(sections: object, { catalogue, rules }: Suggestion, heading: string): string[] {
  const document = new Document(sections)
  document.commentBefore = heading
  const note = (path: unknown[], comment: object): void => {
    const node = document.getIn(path, true)
    if (isNode(node)) Object.assign(node, comment)
  }
  for (const { name, why } of catalogue) note(['catalogue', name], { flow: true, comment: ` ${why}` })
  for (const [at, { why }] of rules.entries()) note(['policy', 'rules', at], { commentBefore: ` ${why}` })
  return document.toString({ lineWidth: 0 }).trimEnd().split('\n')
}

export async function suggest(options: SuggestOptions): Promise<void> {
  const gateway = new Connection(options)
  const [{ data: tools, unlisted }, calls] = await Promise.all([
    gateway.send<KnownTools>('GET', '/v1/config/tools'),
    recentCalls(gateway, options.days),
  ])
  if (unlisted.length > 0) remark(`The tools of ${unlisted.join(', ')} could not be listed, and are left out.`)
  if (tools.length === 0) throw new CommandFailure('This tenant has no tools yet. Add an upstream, or make some calls.')
  const suggested = suggestion(tools, calls)
  if (!suggested.rules.some(({ rule }) => rule.id === NEW_TOOLS)) {
    remark('There are too many tools to name in one condition, so no rule holds a tool that appears later.')
  }
  const { catalogue: written = {} } = await gateway.send<{ catalogue?: Record<string, object> | null }>(
    'GET',
    '/v1/config',
  )
  const entries = suggested.catalogue.map(({ name, entry }) => [name, { ...entry, ...written?.[name] }])
  const sections = {
    catalogue: { ...written, ...Object.fromEntries(entries) },
    policy: { rules: suggested.rules.map(({ rule }) => rule) },
  }
  const heading =
    ` From ${several(tools.length, 'tool')} and ${several(calls.length, 'call')}. Review it, and add it to your tenant file.\n` +
    ' To try that file on real calls first: egret config candidate put'
  report(options, sections, commented(sections, suggested, heading))
}
