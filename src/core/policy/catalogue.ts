// What a tenant says its tools are, in Heron's canonical form, so that either side's hash and signature fit.

import { type Digest, hashCanonical } from '../crypto/hash.ts'
import { EgretError, type Fault, formatPath } from '../errors.ts'
import { groupBy } from '../group.ts'
import type { DimensionSignals } from './inputs.ts'
import { compareNames } from './patterns.ts'
import { DIMENSIONS } from './vocabulary.ts'

/** The signals that can be constant for a tool. */
export type ToolSignals = Pick<DimensionSignals, 'op' | 'data_class' | 'destination' | 'reversible' | 'reversibility'>

export interface CatalogueEntry {
  name: string
  aliases?: string[]
  signals: ToolSignals
  provider?: string
  server?: string
}

export interface CatalogueDocument {
  v: 1
  tools: CatalogueEntry[]
}

export interface Catalogue {
  document: CatalogueDocument
  hash: Digest
  /** By exact name, then by an alias that exactly one entry claims. */
  lookup(tool: string): CatalogueEntry | undefined
}

export interface CatalogueConflict {
  name: string
  reason: 'duplicate_name' | 'shadowed' | 'ambiguous'
  claimedBy: string[]
}

/** An entry as anyone may give it: signals that belong to a call are dropped, and the rest are checked. */
export type GivenEntry = Omit<CatalogueEntry, 'signals'> & { signals?: object }

/** An entry as a tenant file has it, under its name. */
type WrittenEntry = ToolSignals & Omit<CatalogueEntry, 'name' | 'signals'>

function aliasClaims(tools: readonly GivenEntry[]): Map<string, string[]> {
  const claims = new Map<string, string[]>()
  for (const { name, aliases } of tools) {
    for (const alias of new Set(aliases)) {
      if (alias !== name && !claims.get(alias)?.push(name)) claims.set(alias, [name])
    }
  }
  return claims
}

/**
 * A catalogue's hash, and a lookup by name or alias.
 *
 * @example
 * ```ts
 * const { lookup } = indexCatalogue(buildCatalogue([{ name: 'mail.send', aliases: ['send_mail'] }]))
 * lookup('send_mail')?.name // 'mail.send'
 * ```
 */
export function indexCatalogue(document: CatalogueDocument): Catalogue {
  const entries = new Map(document.tools.map((entry) => [entry.name, entry]))
  const claims = aliasClaims(document.tools)
  return {
    document,
    hash: hashCanonical(document),
    lookup(tool) {
      const [claimant, rival] = claims.get(tool) ?? []
      return entries.get(tool) ?? (claimant && !rival ? entries.get(claimant) : undefined)
    },
  }
}

/**
 * The names that clash in a list of tools: those that `buildCatalogue` refuses, and those that it lets pass.
 *
 * @example
 * ```ts
 * catalogueConflicts([{ name: 'a' }, { name: 'a' }]).refuse[0]?.reason // 'duplicate_name'
 * ```
 */
export function catalogueConflicts(tools: readonly GivenEntry[]): Record<'refuse' | 'report', CatalogueConflict[]> {
  const byName = groupBy(tools, (entry) => entry.name)
  const conflicts: CatalogueConflict[] = []
  for (const [name, entries] of byName) {
    if (entries.length > 1) conflicts.push({ name, reason: 'duplicate_name', claimedBy: entries.map(() => name) })
  }
  for (const [name, claimedBy] of aliasClaims(tools)) {
    if (byName.has(name)) conflicts.push({ name, reason: 'shadowed', claimedBy: claimedBy.sort() })
    else if (claimedBy.length > 1) conflicts.push({ name, reason: 'ambiguous', claimedBy: claimedBy.sort() })
  }
  conflicts.sort((a, b) => compareNames(a.name, b.name))
  return {
    refuse: conflicts.filter(({ reason }) => reason !== 'shadowed'),
    report: conflicts.filter(({ reason }) => reason === 'shadowed'),
  }
}

/**
 * Puts a list of tools in canonical form. Throws `invalid_config` on a repeated name, an alias that two entries claim,
 * or a value outside the vocabulary.
 *
 * @example
 * ```ts
 * const catalogue = buildCatalogue([{ name: 'crm.purge', signals: { op: 'delete' } }])
 * ```
 */
export function buildCatalogue(entries: readonly GivenEntry[]): CatalogueDocument {
  const faults: Fault[] = catalogueConflicts(entries).refuse.map(({ name, reason, claimedBy }) =>
    reason === 'ambiguous'
      ? {
          path: formatPath(['catalogue', claimedBy.at(-1) ?? name, 'aliases']),
          message: `"${name}" is an alias of more than one tool: ${claimedBy.join(', ')}`,
        }
      : { path: formatPath(['catalogue', name]), message: 'is listed more than once' },
  )
  const tools = entries.map((entry) => canonicalEntry(entry, faults)).sort((a, b) => compareNames(a.name, b.name))
  const [first] = faults
  if (first) {
    const message = `${first.path} ${first.message}.`
    throw new EgretError('invalid_request', 'invalid_config', message, { param: first.path, faults })
  }
  return { v: 1, tools }
}

function canonicalEntry(
  { name, aliases, signals = {}, provider, server }: GivenEntry,
  faults: Fault[],
): CatalogueEntry {
  const { operation, data_class, destination, reversibility } = DIMENSIONS
  const vocabulary = { op: operation, data_class, destination, reversible: [true, false], reversibility }
  const kept: Record<string, unknown> = {}
  for (const [key, values] of Object.entries<readonly unknown[]>(vocabulary)) {
    const value = (signals as Record<string, unknown>)[key]
    if (values.includes(value)) kept[key] = value
    else if (value !== undefined) {
      faults.push({ path: formatPath(['catalogue', name, key]), message: `must be one of ${values.join(', ')}` })
    }
  }
  const others = [...new Set(aliases)].filter((alias) => alias !== name).sort()
  return {
    name,
    ...(others.length > 0 && { aliases: others }),
    signals: kept,
    ...(provider && { provider }),
    ...(server && { server }),
  }
}

export function catalogueEntries(section: Record<string, WrittenEntry> = {}): CatalogueEntry[] {
  return Object.entries(section).map(([name, { aliases, provider, server, ...signals }]) => ({
    name,
    ...(aliases && { aliases }),
    signals,
    ...(provider && { provider }),
    ...(server && { server }),
  }))
}
