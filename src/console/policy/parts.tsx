// What the policy's pages share.
import { type Change, changesBetween } from '../../core/config/difference.ts'
import { faultText } from '../../core/validate.ts'
import type { Comparison } from '../../core/wire/config.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { type Done, withQuery } from '../page.ts'
import { number, several } from '../ui/format.ts'
import { Card, Heading, None, Pager, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Json } from '../ui/text.tsx'
import { VerdictBadge } from '../ui/words.tsx'

const TABS = { Rules: '', Candidate: '/candidate', History: '/history' } as const
const MAX_CHANGES_SHOWN = 200
const MAX_VALUE_CHARS = 20_000

export const DIFFERENCES_PER_PAGE = 25

export function PolicyHeading({ base, tab }: { base: string; tab: keyof typeof TABS }): Html {
  return (
    <>
      <Heading title="Policy" lead="What is in force, what is being tried, and what came before." />
      <nav class="tabs" aria-label="Policy">
        {Object.entries(TABS).map(([name, path]) => (
          <a href={`${base}/policy${path}`} aria-current={name === tab ? 'page' : undefined}>
            {name}
          </a>
        ))}
      </nav>
    </>
  )
}

export function inForce({ revision, warnings: [first] }: ConfigWritten, what: string, base: string): Done {
  const said = `${what} is in force, as revision ${revision}.`
  const next = `${base}/policy/history`
  return first ? { said: `${said} ${faultText(first)}`, tone: 'warn', next } : { said, next }
}

function Side({ name, value }: { name: Html; value: unknown }): Html {
  const text = JSON.stringify(value, null, 2)
  return (
    <div>
      <small>{name}</small>
      {text === undefined ? (
        <p class="muted">Absent</p>
      ) : (
        <div class="verbatim">
          <Json>{text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS).toWellFormed()}…` : text}</Json>
        </div>
      )}
    </div>
  )
}

function Changed({ change: { path, id, before, after } }: { change: Change }): Html {
  const field = <Code>{id === undefined ? path : `${path} (in ${id})`}</Code>
  return (
    <div class="difference">
      <Side name={<>Before: {field}</>} value={before} />
      <Side name={<>After: {field}</>} value={after} />
    </div>
  )
}

export function Changes({ before, after }: { before: unknown; after: unknown }): Html {
  const changes = changesBetween(before, after)
  const more = changes.length - MAX_CHANGES_SHOWN
  return (
    <>
      {changes.length === 0 && <None>The two files are the same.</None>}
      {changes.slice(0, MAX_CHANGES_SHOWN).map((change) => (
        <Changed change={change} />
      ))}
      {more > 0 && <None>The command line shows {several(more, 'more change')}.</None>}
    </>
  )
}

function Ruling({ of: { verdict, rule } }: { of: Comparison['summary'][number]['was'] }): Html {
  return (
    <span>
      <VerdictBadge verdict={verdict} effect="enforced" /> <Code>{rule}</Code>
    </span>
  )
}

interface ComparedProps {
  title: string
  base: string
  /** This page's own path, and its cursor. */
  path: string
  cursor?: string
  comparison: Comparison
}

export function Compared({ title, base, path, cursor, comparison }: ComparedProps): Html {
  const { judged, changed, unjudged, summary, differences, next_cursor } = comparison
  const more = unjudged > 0 ? ` ${several(unjudged, 'more call')} could not be judged.` : ''
  const groups = summary.map(({ tool, count, was, would }) => [
    <Code>{tool}</Code>,
    number(count),
    <Ruling of={was} />,
    <Ruling of={would} />,
  ])
  const calls = differences.map(({ action, at, agent, tool, was, would }) => [
    <a href={`${base}/activity/actions/${action}`}>
      <Code>{tool}</Code>
    </a>,
    <Time at={at} />,
    <Code>{agent}</Code>,
    <Ruling of={was} />,
    <Ruling of={would} />,
  ])
  return (
    <>
      <Card title={title} lead={`Judged ${several(judged, 'call')}, with ${several(changed, 'difference')}.${more}`}>
        {changed > 0 ? (
          <Table columns={['Tool', 'Calls', 'Was', 'Would be']} rows={groups} />
        ) : (
          <None>
            {judged > 0 ? 'No verdict would have changed.' : 'Calls appear here a moment after they are made.'}
          </None>
        )}
      </Card>
      {calls.length > 0 && (
        <Card title="Calls whose verdict would change" lead="Newest first.">
          <Table columns={['Tool', 'Time', 'Agent', 'Was', 'Would be']} rows={calls} />
        </Card>
      )}
      <Pager links={{ Newest: cursor && path, Older: next_cursor && withQuery(path, { cursor: next_cursor }) }} />
    </>
  )
}
