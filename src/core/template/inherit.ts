// Merges a tenant file with the templates that it extends. The gateway and the command line both do.
import type { Template } from '../config/policy.ts'
import type { NamedTemplate } from '../config/template.ts'
import { parseTenantFile, type TenantConfig, type TenantFile, tenantFileSchema } from '../config/tenant-file.ts'
import type { Declarations, Values } from '../config/values.ts'
import { EgretError, type Fault } from '../errors.ts'
import { nearNames } from '../near-names.ts'
import { lockWarnings } from '../policy/locks.ts'
import { valuesRead } from '../policy/values-read.ts'
import { refuseFaults, validate } from '../validate.ts'
import { type Entry, enclosing, entriesOf, identityOf, pathOf, sectionsOf } from './entries.ts'
import { type Locked, lockedSecrets, lockedUpstreams, lockFaults, weakLocks } from './locks.ts'
import { fill, placeholdersIn, settleValues, valueAt } from './values.ts'

/** What only the operator may change, for a tenant that is bound to the template. */
export interface Locks {
  values: string[]
  secrets: string[]
}

export interface Inherited {
  /** The file with all that it inherits, but for the policies. */
  file: TenantFile
  config: TenantConfig
  /** The templates' policies, the furthest first. */
  policies: Template[]
  /** Absent where nothing is locked. */
  locks?: Locks
  warnings: Fault[]
  /** Says of a fault in the merged file what in the file as written is its cause. */
  place(fault: Fault): Fault
}

/** Words a fault that lies at `fault.path` in one of the templates. */
export type Blame = (template: NamedTemplate, fault: Fault) => Fault

const blameFromTenant: Blame = (template, { path, message }) => {
  const filled = valueAt(template, path)
  const cause = `${path} of ${template.ref}, which ${message}`
  return filled
    ? { path: `values.${filled}`, message: `fills ${cause}` }
    : { path: 'policy.extends', message: `brings ${cause}` }
}

/** Runs `work`, and rewords the faults that it throws. */
export function placing<Result>(place: (fault: Fault) => Fault, work: () => Result, code?: string): Result {
  try {
    return work()
  } catch (error) {
    if (!(error instanceof EgretError && error.extras.faults)) throw error
    throw refuseFaults(code ?? error.code, error.extras.faults.map(place))
  }
}

export function declarationsOf(chain: readonly NamedTemplate[]): Declarations {
  return Object.assign({}, ...chain.map(({ values }) => values))
}

function lockedValues(chain: readonly NamedTemplate[], policies: Template[]): string[] {
  const declared = declarationsOf(chain)
  const rules = policies.flatMap((policy) => policy.rules ?? []).filter(({ locked }) => locked)
  const read = valuesRead({ rules }, Object.keys(declared))
  for (const template of chain) {
    const written = (template.policy.rules ?? []) as { locked?: boolean }[]
    const locked = [entriesOf(template), written].map((list) => list.filter(({ locked }) => locked))
    for (const { name } of placeholdersIn(locked)) read.add(name)
  }
  return [...new Set([...Object.keys(declared), ...read])].filter((name) => declared[name]?.locked ?? read.has(name))
}

/** A value that nothing declares is only a warning: it may be waiting for the template's next version. */
function* valueWarnings({ values = {}, policy, contracts }: TenantConfig, declared: string[]): Generator<Fault> {
  const known = [...declared, ...Object.keys(values)]
  const read = valuesRead({ rules: policy?.rules, contracts }, known)
  for (const name of Object.keys(values).filter((one) => !declared.includes(one) && !read.has(one))) {
    const [near] = nearNames(name, declared)
    yield { path: `values.${name}`, message: `is not used${near ? `. Did you mean ${near}?` : ''}` }
  }
  for (const name of [...read].filter((one) => !known.includes(one))) {
    yield { path: 'policy', message: `reads values.${name}, which is not given, and a condition that fails denies` }
  }
}

/** `nearer` comes first, so that its entries keep their places in each list. */
function laidOver(nearer: Entry[], further: Entry[], refuse: (entry: Entry, message: string) => void): Entry[] {
  const replacements = new Map(nearer.map((entry) => [identityOf(entry), entry]))
  replacements.delete(undefined)
  const kept = further.filter((entry) => {
    const replacement = replacements.get(identityOf(entry))
    if (replacement && entry.locked)
      refuse(replacement, `would replace ${pathOf(entry)} of ${entry.ref}, which is locked`)
    return !replacement
  })
  return [...nearer, ...kept]
}

function layerOf(
  { ref, values: _, ...sections }: NamedTemplate,
  values: Values,
): { entries: Entry[]; policy: Template } {
  const filled = fill(sections, values)
  const entries = entriesOf(filled, ref)
  const { policy = {} } = validate(tenantFileSchema, { ...sectionsOf(entries).sections, policy: filled.policy })
  return { entries, policy }
}

/** `chain` holds the templates that the file extends, the furthest first. Throws with every fault. */
export function inherit(written: unknown, chain: readonly NamedTemplate[], blame: Blame = blameFromTenant): Inherited {
  const file = written as TenantFile
  const own = parseTenantFile(file)
  const declared = declarationsOf(chain)
  const warnings = [...valueWarnings(own, Object.keys(declared))]
  const nearest = chain.at(-1)
  if (!nearest) return { file, config: own, policies: [], warnings, place: (fault) => fault }

  const values = settleValues(declared, own.values ?? {}, nearest.ref)
  const placeIn = (ref: string | undefined, fault: Fault): Fault => {
    const template = chain.find((one) => one.ref === ref)
    return template ? blame(template, fault) : fault
  }
  const code = blame === blameFromTenant ? 'invalid_config' : undefined
  const layers = chain.map((one) =>
    placing(
      (fault) => blame(one, fault),
      () => layerOf(one, values),
      code,
    ),
  )
  const faults: Fault[] = []
  const refuse = (entry: Entry, message: string): void => {
    faults.push(placeIn(entry.ref, { path: pathOf(entry), message }))
  }
  const entries = [...layers.map((layer) => layer.entries), entriesOf(file)].reduce((further, nearer) =>
    laidOver(nearer, further, refuse),
  )
  const { sections, byPath } = sectionsOf(entries)
  const place = (fault: Fault): Fault => {
    const [path, entry] = enclosing(byPath, fault.path) ?? []
    return entry ? placeIn(entry.ref, { ...fault, path: pathOf(entry) + fault.path.slice(path?.length) }) : fault
  }
  const hasValues = Object.keys(values).length > 0
  const merged = { ...file, ...sections, ...(hasValues && { values: { ...own.values, ...values } }) } as TenantFile
  const config = placing(place, () => parseTenantFile(merged))
  const locked: Locked = { config, paths: [...byPath].flatMap(([path, entry]) => (entry.locked ? path : [])) }
  faults.push(...Array.from(lockFaults(locked), place))
  if (faults.length > 0) throw refuseFaults('invalid_config', faults)

  const policies = layers.map(({ policy }) => policy)
  const locks = { values: lockedValues(chain, policies), secrets: lockedSecrets(locked) }
  const hasLockedRule = policies.some(({ rules }) => rules?.some((rule) => rule.locked))
  const upstreams = lockedUpstreams(locked)
  const weakRules = chain.flatMap((template, at) =>
    lockWarnings(policies[at] ?? {}, (rule) => `policy.rules[${rule}]`, upstreams).map((one) => blame(template, one)),
  )
  return {
    file: merged,
    config,
    policies,
    locks: hasLockedRule || locked.paths.length + locks.values.length > 0 ? locks : undefined,
    warnings: [...warnings, ...weakRules, ...Array.from(weakLocks(locked), place)],
    place,
  }
}
