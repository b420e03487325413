// The verifier's report. The gateway renders it for its own log, and the browser for any bundle.
import type { Child } from 'hono/jsx'
import { DIMENSION_NAMES, SOURCES, VERDICTS } from '../../core/policy/vocabulary.ts'
import type { Check, Counts, Finding, Report } from '../../core/verify/index.ts'
import { CLAIMS, FINDINGS, LIMITS, SCOPES } from '../../core/verify/wording.ts'
import { label, number, several } from '../ui/format.ts'
import { Icon, type IconName } from '../ui/icons.tsx'
import { Badge, Card, Facts, None, Table, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { VerdictBadge } from '../ui/words.tsx'

const MAX_ACTIONS_SHOWN = 5

const RESULTS: Record<Report['result'], [Tone, IconName, string]> = {
  sound: ['good', 'check', 'Sound: the evidence holds'],
  unsound: ['bad', 'cross', 'Not sound: do not rely on this evidence'],
  unsupported: ['warn', 'alert', 'Cannot tell: a later release wrote this evidence'],
}

const MARKS = { passed: 'good', failed: 'bad', undecided: 'warn' } as const

function Result({ report: { result, tenant, scope, counts } }: { report: Report }): Html {
  const [tone, icon, text] = RESULTS[result]
  return (
    <div class={`result ${tone}`}>
      <Icon name={icon} />
      <div>
        <h2>{text}</h2>
        {result === 'sound' && scope && counts && (
          <p>
            {several(counts.actions, 'call')} in {several(counts.records, 'record')} of <Code>{tenant}</Code>. It covers{' '}
            {SCOPES[scope]}.
          </p>
        )}
      </div>
    </div>
  )
}

function Checks({ report: { checks, undecided } }: { report: Report }): Html {
  const ran = Object.entries(checks).flatMap(([check, status]) => (status === 'skipped' ? [] : [{ check, status }]))
  return (
    <Card title="Checks">
      <ul class="rows">
        {ran.map(({ check, status }) => (
          <li class="check">
            {CLAIMS[check as Check]}
            <Badge tone={MARKS[status]}>{label(status)}</Badge>
          </li>
        ))}
        {undecided.map(({ message }) => (
          <li class="hint">
            <Text>{message}</Text>
          </li>
        ))}
      </ul>
    </Card>
  )
}

function Faults({ report: { faults, fault_count } }: { report: Report }): Html {
  const lead = fault_count > faults.length && `The first ${faults.length} of ${number(fault_count)}.`
  return (
    <Card title="Faults" lead={lead}>
      <ul class="rows">
        {faults.map(({ line, field, message, code }) => (
          <li>
            {line !== null && <strong>Line {number(line)}: </strong>}
            <Text>{message}</Text>
            <p class="hint">
              <Code>{field ? `${field} · ${code}` : code}</Code>
            </p>
          </li>
        ))}
      </ul>
    </Card>
  )
}

function Findings({ findings, base }: { findings: Finding[]; base?: string }): Html {
  return (
    <Card title="Findings" lead="What sound evidence shows, and someone should look into.">
      {findings.length === 0 && <None>There is nothing to look into.</None>}
      <ul class="rows">
        {findings.map(({ code, count, actions }) => (
          <li class="stack tight">
            <p class="check">
              {FINDINGS[code]}
              <Badge tone="warn">{several(count, 'call')}</Badge>
            </p>
            <p class="row tight hint">
              {actions.slice(0, MAX_ACTIONS_SHOWN).map(({ action }) => {
                const id = <Code>{action}</Code>
                return base ? <a href={`${base}/activity/actions/${action}`}>{id}</a> : id
              })}
              {count > MAX_ACTIONS_SHOWN && `and ${number(count - MAX_ACTIONS_SHOWN)} more`}
            </p>
          </li>
        ))}
      </ul>
    </Card>
  )
}

function Counted({ counts }: { counts: Counts }): Html {
  const { sessions, catalogue, instructions, approvals, details } = counts
  const endings = Object.entries(counts.statuses).filter(([, count]) => count > 0)
  const facts = {
    Sessions: `${number(sessions.opened)} opened, ${number(sessions.with_task)} with a task, ${number(sessions.with_grant)} with a grant`,
    Endings: endings.map(([status, count]) => `${number(count)} ${label(status).toLowerCase()}`).join(', '),
    Answers: `${number(approvals.approved)} approved, ${number(approvals.declined)} declined, ${number(approvals.bound_to_text)} bound to the text shown`,
    Catalogue: `${several(catalogue.described, 'call')} described, ${number(catalogue.empty)} listed with nothing said, ${number(catalogue.unlisted)} not listed`,
    Instructions: `Named in ${several(instructions.stated, 'call')}, with ${several(instructions.changes, 'change')}`,
    'Only advised': `${several(counts.rehearsals, 'call')} in shadow windows, ${number(counts.break_glass)} under break-glass`,
    'Not attempted': several(counts.not_attempted, 'call'),
    Details:
      details.checked + details.erased > 0 && `${number(details.checked)} checked, ${number(details.erased)} erased`,
    'Context unchecked':
      counts.contexts_unchecked > 0 && `${several(counts.contexts_unchecked, 'call')} in sessions that began earlier`,
  }
  return (
    <Card title="Counts" lead="Worked out from the records, and not taken from any total.">
      <Facts of={facts} />
    </Card>
  )
}

function Sources({ counts }: { counts: Counts }): Html {
  const sources = SOURCES.toReversed()
  const rows = VERDICTS.filter((verdict) => counts.verdicts[verdict]).map((verdict): Child[] => {
    const tallies = DIMENSION_NAMES.map((name) => counts.verdicts_by_source[verdict]?.[name] ?? {})
    return [
      <VerdictBadge verdict={verdict} effect="enforced" />,
      <strong>{number(counts.verdicts[verdict] ?? 0)}</strong>,
      ...sources.map((source) => number(tallies.reduce((sum, tally) => sum + (tally[source] ?? 0), 0))),
    ]
  })
  return (
    <Card title="What the verdicts rested on" lead="Each call has five dimensions. These are counted by their source.">
      <Table columns={['Verdict', 'Calls', ...sources.map(label)]} rows={rows} />
    </Card>
  )
}

/** With `base`, findings link to their actions. Figures from evidence that does not hold would mislead, so it has none. */
export function ReportView({ report, base }: { report: Report; base?: string }): Html {
  const counts = report.ok ? report.counts : undefined
  return (
    <div class="stack loose">
      <Result report={report} />
      {report.faults.length > 0 && <Faults report={report} />}
      {counts && <Findings findings={report.findings} base={base} />}
      {counts && counts.actions > 0 && <Counted counts={counts} />}
      {counts && counts.actions > 0 && <Sources counts={counts} />}
      <Checks report={report} />
      {counts && <p class="hint">{LIMITS.join(' ')}</p>}
    </div>
  )
}
