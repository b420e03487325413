import type { DecisionEntry } from '../evidence/record.ts'
import type { CatalogueEntry } from '../policy/catalogue.ts'
import type { Classification } from '../policy/vocabulary.ts'

type Tally = Record<string, number>

/**
 * Worked out from the records. Nothing here is taken from a total that the gateway states.
 *
 * @example
 * ```ts
 * const { counts } = await verifyBundle(bundle, { keys })
 * console.log(counts?.actions, counts?.verdicts)
 * ```
 */
export interface Counts {
  records: number
  /** Sessions that open in the bundle, and those among them that stated a task or a grant. */
  sessions: { opened: number; with_task: number; with_grant: number }
  actions: number
  /** As the API gives them: a call that a stop or a budget refused is a DENY, whatever its policy said. */
  verdicts: Tally
  /** Those among `verdicts`, other than ALLOW, that a window made mere advice. They kept nothing from running. */
  advisory: Tally
  /** By final status, and `open` for actions that have not ended. */
  statuses: Tally
  /** For each of the policy's own verdicts and each dimension, how many decisions had the dimension from each source. */
  verdicts_by_source: Record<string, Record<string, Tally>>
  /** Decisions whose tool has an entry with signals, an entry with none, or no entry. */
  catalogue: { described: number; empty: number; unlisted: number }
  /** Decisions that named the agent's instructions, and how often those changed within a session. */
  instructions: { stated: number; changes: number }
  approvals: { approved: number; declined: number; bound_to_text: number }
  /** Decisions in a shadow window that would otherwise not have let the call run. */
  rehearsals: number
  break_glass: number
  not_attempted: number
  /** By verdict. Absent where no call was read back. */
  read_backs?: Tally
  details: { checked: number; erased: number }
  /** Decisions in a range that starts mid-session. Their context is the gateway's word. */
  contexts_unchecked: number
}

export function emptyCounts(): Counts {
  return {
    records: 0,
    sessions: { opened: 0, with_task: 0, with_grant: 0 },
    actions: 0,
    verdicts: {},
    advisory: {},
    statuses: {},
    verdicts_by_source: {},
    catalogue: { described: 0, empty: 0, unlisted: 0 },
    instructions: { stated: 0, changes: 0 },
    approvals: { approved: 0, declined: 0, bound_to_text: 0 },
    rehearsals: 0,
    break_glass: 0,
    not_attempted: 0,
    details: { checked: 0, erased: 0 },
    contexts_unchecked: 0,
  }
}

/** Keys come from closed vocabularies only. */
export function tally(counts: Tally, key: string): void {
  counts[key] = (counts[key] ?? 0) + 1
}

/** The verdicts that held, and then how many calls were only advised against. The console's totals are the same. */
export function enforcedVerdicts({ verdicts, advisory }: Counts): Tally {
  const enforced = Object.entries(verdicts).map(([verdict, count]) => [verdict, count - (advisory[verdict] ?? 0)])
  return { ...Object.fromEntries(enforced), ADVISORY: Object.values(advisory).reduce((sum, count) => sum + count, 0) }
}

export function countDecision(
  counts: Counts,
  { verdict, effect, inputs }: DecisionEntry,
  classification: Classification,
  entry: CatalogueEntry | undefined,
): void {
  counts.verdicts_by_source[verdict] ??= {}
  const dimensions = counts.verdicts_by_source[verdict]
  for (const dimension in classification) {
    dimensions[dimension] ??= {}
    tally(dimensions[dimension], classification[dimension as keyof Classification].source)
  }
  counts.catalogue[entry ? (Object.keys(entry.signals).length > 0 ? 'described' : 'empty') : 'unlisted']++
  if (inputs.window?.kind === 'break_glass') counts.break_glass++
  else if (effect === 'advisory' && verdict !== 'ALLOW') counts.rehearsals++
}
