// Turns a tenant's `policy` section, and what it extends, into one document that stands alone.
import { type PolicySection, TEMPLATE_REF, type Template } from '../config/policy.ts'
import type { UnwrapSection } from '../config/reduction.ts'
import type { RuleSection } from '../config/rule.ts'
import type { UpstreamConfig } from '../config/upstreams.ts'
import { type Fault, formatPath } from '../errors.ts'
import type { JsonObject } from '../json/value.ts'
import { refuseFaults } from '../validate.ts'
import { compareRules } from './compile.ts'
import { ENGINE_2_CONDITIONS, type Layer, type Lexicon, type Operation, type Policy, type Rule } from './document.ts'
import { unwrapFaults } from './locks.ts'
import { matchesPattern } from './patterns.ts'
import { presetNamed, UNKNOWN_TOOL_RULE } from './presets.ts'
import { type UpstreamResolver, upstreamResolver } from './upstream-match.ts'
import { valuesRead } from './values-read.ts'
import { type Engine, NEWEST_ENGINE, type Verdict } from './vocabulary.ts'
import { matchOf, verdictOf } from './written.ts'

export type { Policy } from './document.ts'

interface VersionedName {
  name: string
  version: number
}

/** The template that an `extends` value names. Null for a preset. */
export function templateRef(extendsValue = ''): VersionedName | null {
  return presetNamed(extendsValue, NEWEST_ENGINE) ? null : versionedName(extendsValue)
}

/** A template's or a preset's. An operator may have given a template a preset's name, and the template then wins. */
export function versionedName(extendsValue: string | undefined): VersionedName | null {
  const [, name, version] = TEMPLATE_REF.exec(extendsValue ?? '') ?? []
  return name ? { name, version: Number(version) } : null
}

/** The sections of a tenant file that give its tools their names, and its CEL its values. */
interface Naming {
  upstreams?: Record<string, UpstreamConfig>
  unwrap?: UnwrapSection
  contracts?: unknown
  values?: JsonObject
}

/**
 * `template` is the one that `section.extends` names, or a chain of them with the furthest first. `kept` is the version
 * of a preset that is named without one. Throws `invalid_config` with every fault.
 */
export function expandPolicy(
  section: PolicySection = {},
  template: Template | Template[] = [],
  naming: Naming = {},
  kept: Engine = NEWEST_ENGINE,
): Policy {
  const resolve = upstreamResolver(naming.upstreams)
  const faults: Fault[] = []
  const sections = [template, section].flat()
  const base = sections[0]?.extends ?? 'default'
  const preset = presetNamed(base, kept)
  if (!preset)
    throw refuseFaults('invalid_config', [
      { path: 'policy.extends', message: `names a template that does not exist: ${base}` },
    ])

  let policy = preset
  for (const [at, one] of sections.entries()) {
    const layer = at === sections.length - 1 ? 'tenant' : 'template'
    if (layer === 'tenant') faults.push(...unwrapFaults(policy.rules, naming.unwrap))
    const isLocked = policy.rules.some(({ locked }) => locked)
    for (const key of ['verbs', 'bulk_over'] as const) {
      if (isLocked && one[key]) {
        faults.push({ path: `policy.${key}`, message: "cannot be set, since the template's locked rules depend on it" })
      }
    }
    policy = extend(policy, one, layer, faults, resolve)
  }
  if (faults.length > 0) throw refuseFaults('invalid_config', faults)

  const statesOtherwise = sections.some(({ otherwise }) => otherwise !== undefined)
  const rules = policy.rules.filter((rule) => !(statesOtherwise && rule === UNKNOWN_TOOL_RULE))
  const written = sections.flatMap((one) => one.rules ?? [])
  const ids = new Set(written.filter(({ mode }) => mode === 'monitor').map(({ id }) => id))
  const monitored = rules.sort(compareRules).filter(({ id }) => ids.has(id))
  const enforced = rules.filter(({ id }) => !ids.has(id))
  return { ...policy, rules: enforced, ...(ids.size > 0 && { monitored }), ...valuesFor(written, naming) }
}

function valuesFor(rules: RuleSection[], { contracts, values }: Naming): Pick<Policy, 'values'> {
  if (!values) return {}
  const read = valuesRead({ rules, contracts }, Object.keys(values))
  const kept = Object.entries(values).filter(([name]) => read.has(name))
  return kept.length > 0 ? { values: Object.fromEntries(kept) } : {}
}

function extend(
  base: Policy,
  section: Omit<PolicySection, 'extends'>,
  layer: Layer,
  faults: Fault[],
  resolve: UpstreamResolver,
): Policy {
  const inherited = new Map(base.rules.map((rule) => [rule.id, rule]))
  const rules = (section.rules ?? []).map((written, at) => {
    const fault = (message: string, ...path: PropertyKey[]): void => {
      faults.push({ path: formatPath([layer === 'tenant' ? 'policy' : layer, 'rules', at, ...path]), message })
    }
    for (const key of base.v === 1 ? ENGINE_2_CONDITIONS : []) {
      const message = 'needs version 2 of a preset: extend default@2, strict@2 or none@2'
      if (written.match?.[key] !== undefined) fault(message, 'match', key)
    }
    if (inherited.has(written.id)) fault('is the id of an inherited rule: choose another, and use `overrides`', 'id')
    const overrides = (written.overrides ?? []).flatMap((pattern, place) => {
      const named = base.rules.filter(({ id }) => matchesPattern(pattern, id))
      const open = named.filter(({ locked }) => !locked)
      if (open.length === 0) {
        fault(`"${pattern}" ${named.length > 0 ? 'is locked' : 'names no inherited rule'}`, 'overrides', place)
      }
      return open.map(({ id }) => id)
    })
    return ruleOf(written, layer, overrides, resolve)
  })
  return {
    ...base,
    lexicon: extendLexicon(base.lexicon, section),
    rules: [...base.rules, ...rules],
    otherwise: section.otherwise ? verdictOf<Policy['otherwise']>(section.otherwise) : base.otherwise,
  }
}

function ruleOf(written: RuleSection, layer: Layer, overrides: string[], resolve: UpstreamResolver): Rule {
  const { match, verdict, locked, overrides: _overrides, mode: _mode, ...rest } = written
  return {
    ...rest,
    layer,
    match: { ...matchOf(match), ...(match?.upstream && { tool: resolve(match.upstream) }) },
    verdict: verdictOf<Verdict>(verdict),
    ...(overrides.length > 0 && { overrides: [...new Set(overrides)].sort() }),
    ...(locked && { locked }),
  }
}

function extendLexicon(
  base: Lexicon,
  { verbs: added = {}, bulk_over }: Pick<Template, 'verbs' | 'bulk_over'>,
): Lexicon {
  const moved = new Set(Object.values(added).flat())
  const lexicon = structuredClone(base)
  for (const lists of [lexicon.verbs, lexicon.leading_verbs, lexicon.nouns]) {
    for (const [operation, words] of Object.entries(lists)) {
      lists[operation as Operation] = words.filter((word) => !moved.has(word))
    }
  }
  for (const [operation, words] of Object.entries(added) as [Operation, string[]][]) {
    // No word makes a read of a name that leads with another verb.
    const lists = operation === 'read' ? lexicon.leading_verbs : lexicon.verbs
    lists[operation] = [...(lists[operation] ?? []), ...words]
  }
  return { ...lexicon, bulk_over: { ...base.bulk_over, ...bulk_over } }
}
