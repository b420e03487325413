// What a session has released so far, from which `after` and `not_after` are answered.
import type { AmendmentEntry, OutcomeEntry } from '../evidence/record.ts'
import type { CompiledPolicy } from './compile.ts'
import type { SessionContext } from './inputs.ts'
import type { Classification } from './vocabulary.ts'

/** Distinct tool names that one session remembers. */
export const MAX_HISTORY_TOOLS = 2000

/** Each list is sorted and holds no value twice. */
export interface SessionHistory extends Omit<SessionContext, 'tools'> {
  v: 1
  tools: string[]
  /** More tools ran than are listed. */
  overflowed?: true
}

export const EMPTY_HISTORY: SessionHistory = { v: 1, operations: [], data_classes: [], tools: [] }

function including<T extends string>(list: T[], value: T): T[] {
  return list.includes(value) ? list : [...list, value].sort()
}

/** The same object where the call adds nothing. */
export function afterRelease(history: SessionHistory, tool: string, classification: Classification): SessionHistory {
  const next = {
    ...history,
    operations: including(history.operations, classification.operation.value),
    data_classes: including(history.data_classes, classification.data_class.value),
    tools: including(history.tools, tool),
  }
  if (next.tools.length > MAX_HISTORY_TOOLS) Object.assign(next, { tools: history.tools, overflowed: true })
  const keys = ['operations', 'data_classes', 'tools', 'overflowed'] as const
  return keys.every((key) => next[key] === history[key]) ? history : next
}

/** Whether this record says that a released call may have run. One that certainly did not has a refusal. */
export function mayHaveRun(entry: OutcomeEntry | AmendmentEntry): boolean {
  return entry.type === 'outcome' ? !entry.refusal : ['EXECUTED', 'FAILED', 'ABANDONED'].includes(entry.outcome)
}

/** The calls that were released and have not ended. They count as history for as long as they may run. */
export class OpenReleases {
  readonly #kinds = new Map<string, { tool: string; classification: Classification; count: number }>()

  change(tool: string, classification: Classification, by: 1 | -1): void {
    const key = `${tool} ${classification.operation.value} ${classification.data_class.value}`
    const count = (this.#kinds.get(key)?.count ?? 0) + by
    if (count > 0) this.#kinds.set(key, { tool, classification, count })
    else this.#kinds.delete(key)
  }

  /** They are added in the order of their names, so that the same ones are left out past the limit on tools. */
  addedTo(history: SessionHistory): SessionHistory {
    const kinds = [...this.#kinds].sort(([a], [b]) => (a < b ? -1 : 1))
    return kinds.reduce((sum, [, { tool, classification }]) => afterRelease(sum, tool, classification), history)
  }
}

export function contextOf(policy: CompiledPolicy, history: SessionHistory): SessionContext {
  const tools = history.tools.flatMap(policy.earlierPatterns)
  if (history.overflowed) {
    // Any tool may have run, so every rule that restricts calls after one applies.
    for (const { match, verdict } of policy.document.rules) {
      tools.push(...((verdict === 'ALLOW' ? match.not_after : match.after)?.tool ?? []))
    }
  }
  return { operations: history.operations, data_classes: history.data_classes, tools: [...new Set(tools)].sort() }
}
