import type { IntentsSection } from '../config/intents.ts'
import { EgretError } from '../errors.ts'
import { indexPatterns, type PatternIndex } from '../policy/patterns.ts'

const indexes = new WeakMap<IntentsSection, PatternIndex<string>>()

/** Refuses an unsigned call, where its agent is one that must sign. */
export function checkMayGoUnsigned(section: IntentsSection | undefined, agent: string): void {
  if (section === undefined) return
  const index = indexes.get(section) ?? indexPatterns(section.required, (pattern) => [pattern])
  indexes.set(section, index)
  if (index(agent).length === 0) return
  throw new EgretError('permission', 'intent_required', "This agent's calls need a signed intent, and this has none.")
}
