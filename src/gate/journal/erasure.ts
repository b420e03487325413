import type { RecordDetail } from '../../core/evidence/record.ts'
import type { JournalStore } from './store.ts'

const COMMITS_AT_ONCE = 50

/**
 * Replaces each detail of a chain with what `rewrite` gives, oldest first, and says whether any changed.
 * Only inside a transaction.
 */
export function rewriteDetails(
  store: JournalStore,
  end: number,
  rewrite: (detail: RecordDetail, body: string) => RecordDetail | null,
): boolean {
  let hasChanged = false
  for (let from = 0; from < end; ) {
    const commits = store.detailedCommits(from, COMMITS_AT_ONCE)
    for (const { position, bodies, details } of commits) {
      const rewritten = details?.map((detail, index) => detail && rewrite(detail, bodies[index] ?? ''))
      if (!rewritten?.some((detail, index) => detail !== details?.[index])) continue
      store.replaceDetails(position, rewritten)
      hasChanged = true
    }
    const last = commits.at(-1)
    from = last && commits.length === COMMITS_AT_ONCE ? last.position + last.bodies.length : end
  }
  return hasChanged
}
