// The verifier's report. The gateway renders it for its own log, and the browser for any bundle.
import type { Child } from 'hono/jsx'
import { DIMENSION_NAMES, SOURCES, VERDICTS } from '../../core/policy/vocabulary.ts'
import { enforcedVerdicts } from '../../core/verify/counts.ts'
import type { Check, Counts, Finding, Report, Witnessed } from '../../core/verify/index.ts'
import {
  CLAIMS,
  type Conclusion,
  conclusionOf,
  FINDINGS,
  LIMITS,
  latestCosignatures,
  NOT_A_BUNDLE,
  SCOPES,
  witnessedClaims,
} from '../../core/verify/wording.ts'
import { label, number, several } from '../ui/format.ts'
import { Icon, type IconName } from '../ui/icons.tsx'
import { Badge, Card, Facts, None, Table, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { VerdictBadge } from '../ui/words.tsx'

const MAX_SHOWN_AT_FIRST = 5

const RESULTS: Record<Conclusion, [Tone, IconName, string]> = {
  sound: ['good', 'check', 'Sound: the evidence holds'],
  unsound: ['bad', 'cross', 'Not sound: do not rely on this evidence'],
  unsupported: ['warn', 'alert', 'Cannot tell: a later release wrote this evidence'],
  unsettled: ['warn', 'alert', 'Undecided: the bundle holds, but does not reach all that you gave with it'],
  not_a_bundle: ['warn', 'file', 'This file is not a bundle'],
}

const MARKS = { passed: 'good', failed: 'bad', undecided: 'warn' } as const

/** The first few, and the rest behind a disclosure. */
function Listed<Item>({ items, listed }: { items: Item[]; listed(some: Item[]): Child }): Html {
  const rest = items.slice(MAX_SHOWN_AT_FIRST)
  return (
    <>
      {listed(items.slice(0, MAX_SHOWN_AT_FIRST))}
      {rest.length > 0 && (
        <details class="rest">
          <summary>List the other {number(rest.length)}</summary>
          {listed(rest)}
        </details>
      )}
    </>
  )
}

function Result({ report }: { report: Report }): Html {
  const { result, tenant, scope, counts, undecided } = report
  const conclusion = conclusionOf(report)
  const [tone, icon, text] = RESULTS[conclusion]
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
        {conclusion === 'not_a_bundle' && <p>Nothing was verified. {NOT_A_BUNDLE}</p>}
        <Listed
          items={undecided}
          listed={(some) =>
            some.map(({ message }) => (
              <p class="undecided">
                <Text>{message}</Text>
              </p>
            ))
          }
        />
      </div>
    </div>
  )
}

function Checks({ report: { checks } }: { report: Report }): Html {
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

/** Without links they are one text, since a downloaded bundle can have a million. */
function ActionIds({ actions, base }: Pick<Finding, 'actions'> & { base?: string }): Html {
  const ids = actions.map(({ action }) => action)
  return (
    <p class="ids hint">
      {base ? (
        ids.map((id) => (
          <>
            <a href={`${base}/activity/actions/${id}`}>
              <Code>{id}</Code>
            </a>{' '}
          </>
        ))
      ) : (
        <Code>{ids.join(' ')}</Code>
      )}
    </p>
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
            <Listed items={actions} listed={(some) => <ActionIds actions={some} base={base} />} />
          </li>
        ))}
      </ul>
    </Card>
  )
}

function Counted({ counts }: { counts: Counts }): Html {
  const { sessions, catalogue, instructions, approvals, details } = counts
  const verdicts = Object.entries(enforcedVerdicts(counts)).filter(([, count]) => count > 0)
  const endings = Object.entries(counts.statuses).filter(([, count]) => count > 0)
  const facts = {
    Sessions: `${number(sessions.opened)} opened, ${number(sessions.with_task)} with a task, ${number(sessions.with_grant)} with a grant`,
    Verdicts: verdicts.map(([verdict, count]) => `${number(count)} ${label(verdict).toLowerCase()}`).join(', '),
    Endings: endings.map(([status, count]) => `${number(count)} ${label(status).toLowerCase()}`).join(', '),
    Answers: `${number(approvals.approved)} approved, ${number(approvals.declined)} declined, ${number(approvals.bound_to_text)} bound to the text shown`,
    Catalogue: `${several(catalogue.described, 'call')} described, ${number(catalogue.empty)} listed with nothing said, ${number(catalogue.unlisted)} not listed`,
    Instructions: `Named in ${several(instructions.stated, 'call')}, with ${several(instructions.changes, 'change')}`,
    'Only advised': `${several(counts.rehearsals, 'call')} in shadow windows, ${number(counts.break_glass)} under break-glass`,
    'Not attempted': several(counts.not_attempted, 'call'),
    'Read back':
      Object.entries(counts.read_backs ?? {})
        .map(([verdict, count]) => `${number(count)} ${verdict}`)
        .join(', ') || undefined,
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
  const rows = VERDICTS.filter((verdict) => counts.verdicts_by_source[verdict]).map((verdict): Child[] => {
    const tallies = DIMENSION_NAMES.map((name) => counts.verdicts_by_source[verdict]?.[name] ?? {})
    return [
      <VerdictBadge verdict={verdict} effect="enforced" />,
      ...sources.map((source) => number(tallies.reduce((sum, tally) => sum + (tally[source] ?? 0), 0))),
    ]
  })
  return (
    <Card
      title="What the policy went by"
      lead="Each call has five dimensions. These are counted by their source, before any stop, budget or window."
    >
      <Table columns={['The policy said', ...sources.map(label)]} rows={rows} />
    </Card>
  )
}

function Cosignatures({ witnessed }: { witnessed: Witnessed }): Html {
  const rows = latestCosignatures(witnessed).map(({ witness, size, at }) => [<Code>{witness}</Code>, number(size), at])
  return (
    <Card title="Witnesses" lead={witnessedClaims(witnessed).join(' ')}>
      <Table columns={['Witness', 'Records cosigned', 'Its time']} rows={rows} />
    </Card>
  )
}

/** With `base`, findings link to their actions. Figures from evidence that does not hold would mislead, so it has none. */
export function ReportView({ report, base }: { report: Report; base?: string }): Html {
  if (conclusionOf(report) === 'not_a_bundle') return <Result report={report} />
  const counts = report.ok ? report.counts : undefined
  return (
    <div class="stack loose">
      <Result report={report} />
      {report.faults.length > 0 && <Faults report={report} />}
      {counts && <Findings findings={report.findings} base={base} />}
      {counts && report.witnessed && <Cosignatures witnessed={report.witnessed} />}
      {counts && counts.actions > 0 && <Counted counts={counts} />}
      {counts && counts.actions > 0 && <Sources counts={counts} />}
      <Checks report={report} />
      {counts && <p class="hint">{LIMITS.join(' ')}</p>}
    </div>
  )
}
