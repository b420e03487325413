// What a report means, in the words that the command and the console both use.
import type { Check, FindingCode, Report, Witnessed } from './report.ts'

/** `unsettled`: the bundle is sound, and does not reach a receipt or checkpoint that came with it, or goes past its witnesses. */
export type Conclusion = Report['result'] | 'unsettled' | 'not_a_bundle'

export function conclusionOf({ result, tenant, faults: [first], checks }: Report): Conclusion {
  const lacksHeader = tenant === undefined && ['header_missing', 'line_unreadable'].includes(first?.code ?? '')
  if (lacksHeader) return 'not_a_bundle'
  return result === 'sound' && [checks.receipts, checks.saved_checkpoint, checks.witnesses].includes('undecided')
    ? 'unsettled'
    : result
}

export const NOT_A_BUNDLE =
  "A bundle is a .jsonl file that begins with a header, or the console's ZIP, whole and as it was downloaded."

export const CLAIMS: Record<Check, string> = {
  format: 'The file is whole and well formed',
  signatures: "The tenant's keys signed it",
  tree: 'Its records are the ones in the signed log',
  chains: "Each session's records are unchanged and in order",
  details: 'Each detail belongs to its record',
  actions: 'No call was released without the verdict or approvals that it needed',
  context: 'Each decision knew what its session had done before',
  verdicts: 'Each verdict is the one that its policy gives',
  publication: 'Each policy was the one in force at the time',
  saved_checkpoint: 'The log continues your saved checkpoint',
  receipts: 'Your receipts are genuine, and agree with any records here',
  witnesses: 'A quorum of your witnesses cosigned these records',
}

export const FINDINGS: Record<FindingCode, string> = {
  missing_execution: 'The caller has not said what became of the call',
  executed_against_verdict: 'The caller says that it ran a call which was not allowed',
  prev_hash_never_issued: 'The caller quoted a chain hash that its session never had',
  invalid_caller_signature: "The signature on the caller's report was not valid",
  outcome_unknown: 'Nobody knows whether the call took effect',
  read_back_mismatch: 'A read-back did not find the effect that the call should have had',
}

export const SCOPES: Record<NonNullable<Report['scope']>, string> = {
  full: 'the whole log',
  range: 'one stretch of the log; it says nothing of the rest',
  session: 'one session; it cannot show that later records or other sessions were not left out',
}

export function latestCosignatures({ cosignatures }: Witnessed): Witnessed['cosignatures'] {
  return [...new Map(cosignatures.map((one) => [one.witness, one])).values()]
}

export function witnessedClaims({ quorum, size, max_delay_seconds: delay }: Witnessed): string[] {
  const cosigned = `A quorum of ${quorum} cosigned the log up to a size of ${size.toLocaleString('en-US')}.`
  if (delay === null) return [cosigned]
  return [cosigned, `None of those records here was dated back by more than ${delay.toLocaleString('en-US')} s.`]
}

export const LIMITS: readonly string[] = [
  "This rests on the gateway's word: the times, what it measured in each call, who approved, and what",
  "tools answered. What callers report is the callers' word. Calls that bypassed the gateway leave no trace.",
]
