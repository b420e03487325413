// The ways in which a tenant's own file could get around a locked upstream, budget, webhook or redaction.
import { secretNames } from '../config/references.ts'
import type { TenantConfig } from '../config/tenant-file.ts'
import { type Fault, formatPath } from '../errors.ts'
import { isOnUpstreams, RENAMING } from '../policy/locks.ts'
import { patternsOverlap } from '../policy/patterns.ts'
import { isWithin } from './entries.ts'

/** A merged file, and the paths of its locked entries. */
export interface Locked {
  config: TenantConfig
  paths: string[]
}

function lockedAmong<Item>({ paths }: Locked, section: string, items: Item[] = []): [path: string, item: Item][] {
  const isLocked = new Set(paths)
  return items.map((item, at): [string, Item] => [`${section}[${at}]`, item]).filter(([path]) => isLocked.has(path))
}

export function lockedUpstreams({ config, paths }: Locked): string[] {
  return Object.keys(config.upstreams).filter((name) => paths.includes(formatPath(['upstreams', name])))
}

function secretUses(locked: Locked): { name: string; path: string; isLocked: boolean }[] {
  const webhooks = lockedAmong(locked, 'webhooks', locked.config.webhooks)
  return secretNames(locked.config).flatMap(([name, ...steps]) => {
    const path = formatPath(steps)
    return typeof name === 'string' ? { name, path, isLocked: webhooks.some(([hook]) => isWithin(path, hook)) } : []
  })
}

/** Whoever can change or read these can silence a locked webhook, or forge its events. */
export function lockedSecrets(locked: Locked): string[] {
  return [...new Set(secretUses(locked).flatMap(({ name, isLocked }) => (isLocked ? name : [])))]
}

function* secondRoutes(locked: Locked): Generator<Fault> {
  const hostOf = (name: string): string => {
    const { mcp, http } = locked.config.upstreams[name] ?? {}
    const { hostname, port } = new URL(mcp ?? http ?? '')
    return `${hostname.replace(/\.+$/, '')}:${port}`
  }
  const names = lockedUpstreams(locked)
  const byHost = new Map(names.map((name) => [hostOf(name), name]))
  for (const name of Object.keys(locked.config.upstreams)) {
    const other = names.includes(name) ? undefined : byHost.get(hostOf(name))
    if (other)
      yield { path: formatPath(['upstreams', name]), message: `is on the host of the locked upstream ${other}` }
  }
}

export function* lockFaults(locked: Locked): Generator<Fault> {
  yield* secondRoutes(locked)
  const secrets = lockedSecrets(locked)
  for (const { name, path, isLocked } of secretUses(locked)) {
    if (!isLocked && secrets.includes(name)) yield { path, message: `names "${name}", a locked webhook's secret` }
  }
  const budgets = lockedAmong(locked, 'budgets', locked.config.budgets).map(([, budget]) => budget)
  for (const [at, { tool }] of locked.config.unwrap.entries()) {
    const budget = budgets.find(({ match }) => match.tool?.some((pattern) => patternsOverlap(pattern, tool)))
    const message = `would have a tool counted under another name, and the locked budget "${budget?.id}" covers it`
    if (budget) yield { path: formatPath(['unwrap', at, 'tool']), message }
  }
}

/** Locked entries that depend on something which a tenant still chooses. */
export function* weakLocks(locked: Locked): Generator<Fault> {
  const upstreams = lockedUpstreams(locked)
  const renaming = `is locked, but ${RENAMING}. Lock that upstream too`
  for (const [path, { match, per, amount }] of lockedAmong(locked, 'budgets', locked.config.budgets)) {
    const { tool, ...chosen } = match
    if (tool && !isOnUpstreams(tool, upstreams)) yield { path, message: renaming }
    const read = [
      ...Object.keys(chosen),
      ...(amount === undefined ? [] : ['amount']),
      ...(per === 'tenant' ? [] : [per]),
    ]
    const message = `is locked, but goes by ${read.join(', ')}, which a tenant can change through its keys, catalogue, contracts or perimeter`
    if (read.length > 0) yield { path, message }
  }
  for (const [path, { match }] of lockedAmong(locked, 'redact', locked.config.redact)) {
    if (match?.tool && !isOnUpstreams(match.tool, upstreams)) yield { path, message: renaming }
  }
}
