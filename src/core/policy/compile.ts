import { type Digest, hashCanonical } from '../crypto/hash.ts'
import { LAYERS, type Policy, type Rule } from './document.ts'
import { type NameFacts, nameReader } from './names.ts'
import { compareNames, indexPatterns, type PatternIndex } from './patterns.ts'

export type { Policy } from './document.ts'

/** The rules that a call by this tool and agent could match. With no agent, every agent's rules are among them. */
export type RuleIndex = (tool: string, agent?: string) => Rule[]

export interface CompiledPolicy {
  document: Policy
  hash: Digest
  rules: ReadonlyMap<string, Rule>
  rulesFor: RuleIndex
  readName(tool: string): NameFacts
  /** The tool patterns of `after` and `not_after` that a tool matches. */
  earlierPatterns: PatternIndex<string>
}

/** The order in which rules are named: a tenant's own before those it inherits, then by id. */
export function compareRules(a: Rule, b: Rule): number {
  return LAYERS.indexOf(a.layer) - LAYERS.indexOf(b.layer) || compareNames(a.id, b.id)
}

export function indexRules(rules: readonly Rule[]): RuleIndex {
  const forAnyTool = rules.filter(({ match }) => !match.tool)
  const byTool = indexPatterns(rules, ({ match }) => match.tool ?? [])
  const byAgent = indexPatterns(forAnyTool, ({ match }) => match.agent ?? ['*'])
  return (tool, agent) => [...byTool(tool), ...(agent === undefined ? forAnyTool : byAgent(agent))]
}

export function compilePolicy(document: Policy): CompiledPolicy {
  const earlier = document.rules.flatMap(({ match }) => [
    ...(match.after?.tool ?? []),
    ...(match.not_after?.tool ?? []),
  ])
  return {
    document,
    hash: hashCanonical(document),
    rules: new Map(document.rules.map((rule) => [rule.id, rule])),
    rulesFor: indexRules(document.rules),
    readName: nameReader(document.lexicon),
    earlierPatterns: indexPatterns(new Set(earlier), (pattern) => [pattern]),
  }
}
