// The tools that a tenant is known to have, and which of them a pattern names.
import type { JsonObject } from '../json/value.ts'
import type { Catalogue } from '../policy/catalogue.ts'
import { matchesPattern, memoize, patternsOverlap } from '../policy/patterns.ts'

export interface KnownTool {
  name: string
  /** As MCP writes a tool. Absent for one that only the catalogue or a call has named. */
  definition?: JsonObject
}

export interface ToolList {
  tools: KnownTool[]
  /** The upstreams whose tools are not known. */
  unlisted: string[]
}

export interface ToolFinder {
  names: string[]
  /** As in a rule, a catalogue alias also answers to its entry's name. */
  named(pattern: string): readonly KnownTool[]
  /** Whether the pattern certainly names no tool. With no tool known at all, nothing is certain. */
  namesNone(pattern: string): boolean
}

export function toolFinder({ tools, unlisted }: ToolList, catalogue: Catalogue): ToolFinder {
  const byName = new Map<string, KnownTool[]>()
  for (const tool of tools) {
    for (const name of new Set([tool.name, catalogue.lookup(tool.name)?.name ?? tool.name])) {
      byName.set(name, [...(byName.get(name) ?? []), tool])
    }
  }
  const names = [...byName.keys()]
  const named = memoize((pattern) => {
    if (!pattern.includes('*')) return byName.get(pattern) ?? []
    const start = pattern.slice(0, pattern.indexOf('*'))
    const matching = names.filter((name) => name.startsWith(start) && matchesPattern(pattern, name))
    return [...new Set(matching.flatMap((name) => byName.get(name) ?? []))]
  })
  return {
    names: tools.map(({ name }) => name),
    named,
    namesNone: (pattern) =>
      tools.length > 0 &&
      named(pattern).length === 0 &&
      !unlisted.some((upstream) => patternsOverlap(pattern, `${upstream}.*`)),
  }
}
