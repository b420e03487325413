// Finds the rules and budgets that cannot do what they say, given the tools that a tenant has.
import type { TenantConfig } from '../config/tenant-file.ts'
import { type Fault, formatPath } from '../errors.ts'
import { nearNames } from '../near-names.ts'
import type { Catalogue } from '../policy/catalogue.ts'
import { compareRules } from '../policy/compile.ts'
import type { Policy, Rule } from '../policy/document.ts'
import { nameReader } from '../policy/names.ts'
import type { Review } from '../wire/config.ts'
import { type ArgumentRead, argumentsRead, missingArgument } from './arguments.ts'
import { type KnownTool, type ToolFinder, type ToolList, toolFinder } from './tool-list.ts'

export interface Reviewed {
  config: TenantConfig
  policy: Policy
  catalogue: Catalogue
  lastMatched: ReadonlyMap<string, string>
}

/** Each costs a search for near names, and nobody reads more. */
const MAX_WARNINGS = 100
const MAX_NAMED = 3

function suggestion(wanted: string, names: string[]): string {
  const near = nearNames(wanted, names)
  return near.length > 0 ? `. Did you mean ${near.join(' or ')}?` : ''
}

function some(names: string[]): string {
  const more = names.length - MAX_NAMED
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '')
}

function* unmatched(finder: ToolFinder, patterns: readonly string[] = []): Generator<string> {
  for (const pattern of patterns) {
    if (finder.namesNone(pattern))
      yield `names ${pattern}, which matches no known tool${suggestion(pattern, finder.names)}`
  }
}

function toolsOf(finder: ToolFinder, { match }: Rule): KnownTool[] {
  return [...new Set((match.tool ?? ['*']).flatMap(finder.named))]
}

function argumentFault(rule: Rule, tools: KnownTool[], { path, isGuarded }: ArgumentRead): string | undefined {
  const lacking = tools.flatMap(({ name, definition }) => {
    const missing = missingArgument(definition?.inputSchema, path)
    return missing ? [{ tool: name, ...missing }] : []
  })
  const [first] = lacking
  // Another condition may keep the rule away from the tools that lack the argument.
  const isForEveryCall =
    !isGuarded &&
    !/\btool\b/.test(rule.when ?? '') &&
    Object.keys(rule.match).every((key) => /^(tool|agent)$/.test(key))
  const isNowhere = lacking.length === tools.length
  if (!first || !(isNowhere || isForEveryCall)) return undefined
  const consequence = isGuarded ? '' : ', and a call whose condition fails is denied'
  const advice = isNowhere
    ? suggestion(first.name, [...new Set(lacking.flatMap(({ present }) => present))])
    : `. Name fewer tools, or ask has(args.${path.join('.')}) first`
  return `reads args.${path.join('.')}, which the schema of ${some(lacking.map(({ tool }) => tool))} lacks${consequence}${advice}`
}

function* ruleFaults(finder: ToolFinder, rule: Rule, isByUpstream: boolean): Generator<[string[], string]> {
  const { match, when } = rule
  const tools = toolsOf(finder, rule)
  if (!isByUpstream) for (const cause of unmatched(finder, match.tool)) yield [['match', 'tool'], cause]
  else if (match.tool?.every(finder.namesNone)) yield [['match', 'upstream'], "matches none of the upstreams' tools"]
  for (const key of ['after', 'not_after'] as const) {
    for (const cause of unmatched(finder, match[key]?.tool)) yield [['match', key], cause]
  }
  for (const read of when === undefined ? [] : argumentsRead(when)) {
    const cause = argumentFault(rule, tools, read)
    if (cause) yield [['when'], cause]
  }
}

function* readBackWarnings(finder: ToolFinder, { config, policy, catalogue }: Reviewed): Generator<Fault> {
  for (const [key, { read_back }] of Object.entries(config.contracts)) {
    if (!read_back) continue
    const { tool } = read_back
    const path = formatPath(['contracts', key, 'read_back', 'tool'])
    const [unknown] = unmatched(finder, [tool])
    const operation = catalogue.lookup(tool)?.signals.op ?? nameReader(policy.lexicon)(tool).operation
    if (unknown) yield { path, message: unknown }
    else if (operation !== 'read' && config.contracts[tool]?.signals?.op === undefined) {
      yield {
        path,
        message: `names ${tool}, which is not known to be a read, and so will not be called. If it is one, give it op: read in the catalogue`,
      }
    }
  }
}

function* warningsOf(finder: ToolFinder, rules: Rule[], reviewed: Reviewed): Generator<Fault> {
  const { config } = reviewed
  const written = new Map(config.policy?.rules?.map(({ id, match }, at) => [id, { at, match }]))
  const servers = new Set(finder.names.map((name) => name.split('.')[0]))
  for (const rule of rules) {
    const own = written.get(rule.id)
    // A template serves many tenants, so its rules about servers that this one lacks are no mistake.
    const isRelevant = own || (rule.match.tool?.some((pattern) => servers.has(pattern.split('.')[0])) ?? true)
    for (const [field, cause] of isRelevant ? ruleFaults(finder, rule, own?.match?.upstream !== undefined) : []) {
      yield own
        ? { path: formatPath(['policy', 'rules', own.at, ...field]), message: `of rule ${rule.id} ${cause}` }
        : { path: 'policy.extends', message: `gives the rule ${rule.id}, whose ${field.join('.')} ${cause}` }
    }
  }
  for (const [at, { id, match }] of config.budgets.entries()) {
    for (const cause of unmatched(finder, match.tool)) {
      yield { path: formatPath(['budgets', at, 'match', 'tool']), message: `of budget ${id} ${cause}` }
    }
  }
  yield* readBackWarnings(finder, reviewed)
}

export function review(reviewed: Reviewed, list: ToolList): Review {
  const { policy, catalogue, lastMatched } = reviewed
  const finder = toolFinder(list, catalogue)
  const monitored = new Set(policy.monitored)
  const rules = [...policy.rules, ...monitored].sort(compareRules)
  const warnings: Fault[] = []
  for (const warning of warningsOf(finder, rules, reviewed)) {
    if (warnings.push(warning) < MAX_WARNINGS) continue
    warnings.push({ path: '', message: `Only the first ${MAX_WARNINGS} warnings about tools are listed` })
    break
  }
  return {
    warnings,
    unlisted: list.unlisted,
    rules: rules.map((rule) => ({
      id: rule.id,
      layer: rule.layer,
      verdict: rule.verdict,
      mode: monitored.has(rule) ? 'monitor' : 'enforce',
      tools: rule.match.tool ? toolsOf(finder, rule).length : null,
      last_matched_at: lastMatched.get(rule.id) ?? null,
    })),
  }
}
