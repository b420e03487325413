// What the verifier would list as findings in a transition's records, so that nobody has to wait for an audit.
import type { EventName } from '../../core/events.ts'
import { RAN } from '../../core/evidence/ruling.ts'
import type { Transition } from './events.ts'

export function findingsOf({ action, records }: Transition): EventName[] {
  const found = new Set<EventName>()
  for (const { entry } of records) {
    if (entry.type !== 'outcome' && entry.type !== 'amendment') continue
    if (entry.signature_valid === false) found.add('finding.invalid_caller_signature')
    if (action.releasedAt === undefined && RAN.includes(entry.outcome)) found.add('finding.executed_against_verdict')
    if (entry.type === 'amendment' && entry.read_back?.verdict === 'mismatch') found.add('finding.read_back_mismatch')
    if (entry.type !== 'outcome') continue
    if (entry.source === 'silence' && action.mode === 'caller') found.add('finding.missing_execution')
    if (entry.status === 'unknown') found.add('finding.outcome_unknown')
  }
  return [...found]
}
