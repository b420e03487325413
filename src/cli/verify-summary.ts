// The verifier's report in plain words.

import { enforcedVerdicts } from '../core/verify/counts.ts'
import type { Check, Counts, EvidenceFault, RecordBody, Report } from '../core/verify/index.ts'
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
} from '../core/verify/wording.ts'

const MAX_LINES_SHOWN = 10
const MAX_ACTIONS_SHOWN = 3

const MARKS: Record<Report['checks']['format'], string> = {
  passed: 'yes',
  failed: 'NO',
  undecided: 'undecided',
  skipped: '',
}

const SOUND_BUT_UNDECIDED = 'SOUND as far as it goes: it does not settle what is listed under "Undecided".'
const VERDICTS: Record<Conclusion, string> = {
  sound: 'SOUND: the evidence holds.',
  unsound: 'NOT SOUND: do not rely on this evidence.',
  unsupported: 'CANNOT TELL: a later release wrote this evidence. Update egret and try again.',
  unsettled: SOUND_BUT_UNDECIDED,
  not_a_bundle: `NOT A BUNDLE: nothing was verified. ${NOT_A_BUNDLE}`,
}

const number = (value: number): string => value.toLocaleString('en-US')
const several = (value: number, noun: string): string => `${number(value)} ${noun}${value === 1 ? '' : 's'}`

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : ['', title, ...lines.map((line) => `  ${line}`)]
}

function firstOf(lines: string[], total: number = lines.length): string[] {
  const shown = lines.slice(0, MAX_LINES_SHOWN)
  return total > shown.length ? [...shown, `and ${number(total - shown.length)} more`] : shown
}

function listed(tally: Record<string, number>): string {
  const parts = Object.entries(tally).filter(([, count]) => count > 0)
  return parts.map(([name, count]) => `${number(count)} ${name.replaceAll('_', ' ')}`).join(', ')
}

export function faultLine({ code, line, field, message }: EvidenceFault): string {
  const place = [line === null ? '' : `line ${line}`, field].filter(Boolean).join(', ')
  return `${place ? `${place}: ` : ''}${message} [${code}]`
}

function countLines(counts: Counts): string[] {
  const { sessions, instructions, approvals, catalogue } = counts
  const answers = approvals.approved + approvals.declined
  const sources: Record<string, number> = {}
  for (const tally of Object.values(counts.verdicts_by_source).flatMap((verdict) => Object.values(verdict))) {
    for (const [source, count] of Object.entries(tally)) sources[source] = (sources[source] ?? 0) + count
  }
  const rows: Record<string, string | 0> = {
    Sessions: listed({
      opened: sessions.opened,
      stated_a_task: sessions.with_task,
      stated_a_grant: sessions.with_grant,
    }),
    Verdicts: listed(enforcedVerdicts(counts)),
    Endings: listed(counts.statuses),
    'Facts judged on': listed(sources),
    Catalogue: listed({
      described: catalogue.described,
      listed_with_nothing_said: catalogue.empty,
      not_listed: catalogue.unlisted,
    }),
    Instructions:
      instructions.stated &&
      `named in ${number(instructions.stated)} of ${several(counts.actions, 'call')}, ${several(instructions.changes, 'change')}`,
    Approvals: answers && listed(approvals),
    Rehearsals: counts.rehearsals && number(counts.rehearsals),
    'Break-glass': counts.break_glass && several(counts.break_glass, 'call'),
    'Not attempted': counts.not_attempted && several(counts.not_attempted, 'call'),
    'Read back': counts.read_backs ? listed(counts.read_backs) : 0,
    Details: listed(counts.details),
    'Context unchecked':
      counts.contexts_unchecked && `${several(counts.contexts_unchecked, 'call')} in sessions that began earlier`,
  }
  return Object.entries(rows).flatMap(([name, value]) => (value ? `${name.padEnd(19)}${value}` : []))
}

function witnessLines({ ok, witnessed }: Report): string[] {
  if (!ok || !witnessed) return []
  const latest = latestCosignatures(witnessed).map(
    ({ witness, size, at }) => `${witness}: ${several(size, 'record')} at ${at}`,
  )
  return [...latest, ...witnessedClaims(witnessed)]
}

function subject({ tenant, scope, counts, record }: Report & { record?: RecordBody }): string[] {
  if (tenant === undefined) return []
  const of = `Evidence of tenant ${tenant}`
  if (record) return [`${of}: the ${record.type} record at position ${record.position} of session ${record.chain}.`]
  if (!scope || !counts) return [`${of}: receipts alone.`]
  return [
    `${of}: ${several(counts.actions, 'call')} in ${several(counts.records, 'record')}.`,
    `It covers ${SCOPES[scope]}.`,
  ]
}

export function summarise(report: Report): string {
  const checks = Object.entries(report.checks).flatMap(([check, status]) =>
    status === 'skipped' ? [] : `${MARKS[status].padEnd(10)}${CLAIMS[check as Check]}`,
  )
  const faults = firstOf(report.faults.map(faultLine), report.fault_count)
  const findings = report.findings.map(({ code, count, actions }) => {
    const first = actions.slice(0, MAX_ACTIONS_SHOWN).map(({ action }) => action)
    return `${FINDINGS[code]}: ${several(count, 'call')} (${first.join(', ')}${count > first.length ? ', ...; --json lists them all' : ''}) [${code}]`
  })
  const undecided = firstOf(report.undecided.map(({ message }) => message))
  const lines = [
    ...subject(report),
    ...section('Undecided', undecided),
    ...section('Checks', checks),
    ...section('Faults', faults),
    ...section('Witnesses', witnessLines(report)),
    // Figures from evidence that does not hold would only mislead.
    ...(report.ok && report.counts
      ? [...section('To look into', findings), ...section('What happened', countLines(report.counts)), '', ...LIMITS]
      : []),
    '',
    report.ok && undecided.length > 0 ? SOUND_BUT_UNDECIDED : VERDICTS[conclusionOf(report)],
  ]
  // A bundle's own text must not reach the terminal as control codes.
  return lines.map((line) => line.replace(/[\p{Cc}\p{Cf}]/gu, '?')).join('\n')
}
