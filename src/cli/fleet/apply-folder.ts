// Applies a folder of tenant files, each to the tenant that it is named after.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { type Change, changesBetween } from '../../core/config/difference.ts'
import { groupBy } from '../../core/group.ts'
import { TENANT_SLUG } from '../../core/names.ts'
import { templateRef } from '../../core/policy/expand.ts'
import { chainOf } from '../../core/template/chain.ts'
import { type ApplyOptions, fileInForce, type InForce, writeFile } from '../admin/apply.ts'
import { checkLoaded } from '../admin/check.ts'
import { changeLines } from '../admin/difference.ts'
import { checkedBy, reviewInForce } from '../admin/review.ts'
import { confirm } from '../config/confirm.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { loadSource } from '../policy/load.ts'
import { type ReadTenantFile, readTenantFile } from '../tenant-file.ts'
import { print, report, several } from '../terminal.ts'
import { forEachTenant, Operator, type Outcomes, throwIfUnfinished } from './operator.ts'

const EXTENSION = /\.(ya?ml|json)$/i

interface Found {
  slug: string
  paths: string[]
}

interface Planned {
  slug: string
  action: 'create' | 'update' | 'none'
  changes: Change[]
  warnings: string[]
  source: ReadTenantFile
  inForce?: InForce
  /** Whether its rules were checked against all of its tools. A new upstream is asked only once it is applied. */
  isReviewed?: boolean
}

function filesIn(folder: string): Found[] {
  const names = readdirSync(folder).filter((name) => EXTENSION.test(name) && !name.startsWith('.'))
  if (names.length === 0) throw new CommandFailure(`${folder}: holds no .yaml, .yml or .json file.`, EXIT_MISUSE)
  const bySlug = groupBy(names.sort(), (name) => name.replace(EXTENSION, ''))
  return Array.from(bySlug, ([slug, same]) => ({ slug, paths: same.map((name) => join(folder, name)) }))
}

async function plan(gateway: Operator, { slug, paths }: Found): Promise<Planned> {
  const [path = '', twin] = paths
  if (twin) throw new CommandFailure(`${path} and ${twin} are for the same tenant. Remove one.`)
  if (!TENANT_SLUG.test(slug)) {
    throw new CommandFailure(
      `${path}: must be named after its tenant's slug, in lower-case letters, digits and hyphens.`,
    )
  }
  const source = readTenantFile(path)
  const inForce = await fileInForce(gateway.tenant(slug))
  const changes = changesBetween(inForce?.file ?? {}, source.file)
  const planned = { slug, source, inForce, changes }
  if (inForce && changes.length === 0) return { ...planned, action: 'none', warnings: [] }
  if (inForce) {
    const { warnings, unlisted } = await checkedBy(gateway.tenant(slug), source)
    return { ...planned, action: 'update', warnings: warnings.map(source.locate), isReviewed: unlisted.length === 0 }
  }
  const ref = source.config.policy?.extends ?? ''
  const chain = templateRef(ref) ? chainOf(await gateway.template(ref)) : []
  return { ...planned, action: 'create', warnings: checkLoaded(source, loadSource(source, chain)).map(source.locate) }
}

const PLANNED = { create: 'to be created', update: 'to be updated', none: 'already in force' }
const inWords = (first: string, warnings: string[]): string[] => [first, ...warnings.map((one) => `Warning: ${one}`)]

interface Written {
  created: boolean
  /** The warnings that the plan did not have. */
  news: string[]
}

async function write(gateway: Operator, { slug, source, inForce, warnings, isReviewed }: Planned): Promise<Written> {
  const written = await writeFile(gateway.tenant(slug), source, inForce)
  const review = isReviewed ? undefined : await reviewInForce(gateway.tenant(slug))
  const found = new Set([...written.warnings, ...(review?.warnings ?? [])].map(source.locate))
  return { created: written.created, news: [...found].filter((warning) => !warnings.includes(warning)) }
}

export async function applyFolder(folder: string, options: ApplyOptions): Promise<void> {
  const gateway = new Operator(options)
  const planned = await forEachTenant(
    filesIn(folder),
    (found) => plan(gateway, found),
    ({ action, warnings }) => inWords(PLANNED[action], warnings),
  )
  const changing = planned.done.filter(({ action }) => action !== 'none')
  const lines = changing.flatMap(({ slug, inForce, changes }) => [
    inForce ? `Changes to ${slug}:` : `A new tenant, ${slug}:`,
    ...changeLines(changes),
  ])
  if (!options.json) print(lines)
  let written: Outcomes<Written> = { done: [], failed: [], untried: [] }
  if (!options.dryRun && changing.length > 0) {
    await confirm(options, lines, `Apply ${several(changing.length, 'file')}?`)
    written = await forEachTenant(
      changing,
      (one) => write(gateway, one),
      ({ created, news }) => inWords(created ? 'created' : 'updated', news),
    )
  }
  const applied = new Map(written.done.map(({ tenant, news }) => [tenant, news]))
  const tenants = planned.done.map(({ tenant, action, changes, warnings }) => ({
    tenant,
    action,
    applied: applied.has(tenant),
    changes,
    warnings: [...warnings, ...(applied.get(tenant) ?? [])],
  }))
  const unfinished = {
    failed: [...planned.failed, ...written.failed],
    untried: [...planned.untried, ...written.untried],
  }
  const count = (action: string): number =>
    tenants.filter((one) => one.action === action && (one.applied || options.dryRun || action === 'none')).length
  const totals = `${count('create')} created, ${count('update')} updated, ${count('none')} unchanged, ${unfinished.failed.length} failed.`
  report(options, { tenants, ...unfinished }, [
    options.dryRun ? `Nothing was changed (--dry-run). It would be ${totals}` : totals,
  ])
  throwIfUnfinished(unfinished, 'Mend these, and run this again.')
}
