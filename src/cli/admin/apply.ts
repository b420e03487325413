import { changesBetween } from '../../core/config/difference.ts'
import type { Fault } from '../../core/errors.ts'
import { templateRef } from '../../core/policy/expand.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { type ConfirmOptions, confirm } from '../config/confirm.ts'
import { Connection, RequestFailure } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import { type ReadTenantFile, readTenantFile } from '../tenant-file.ts'
import { print, remark, report } from '../terminal.ts'
import { checkOffline, warn } from './check.ts'
import { changeLines } from './difference.ts'
import { reviewFile, reviewInForce, ruleLines } from './review.ts'

export interface ApplyOptions extends ConfirmOptions {
  dryRun?: boolean
}

export interface InForce {
  file: unknown
  etag: string
}

/** Undefined where the tenant does not exist. */
export async function fileInForce(gateway: Connection): Promise<InForce | undefined> {
  let response: Response
  try {
    response = await gateway.open('GET', '/v1/config')
  } catch (error) {
    if (error instanceof RequestFailure && error.code === 'tenant_not_found') return undefined
    throw error
  }
  const etag = response.headers.get('etag')
  if (etag === null) throw new CommandFailure(`${gateway.url} sent no ETag, so a write could undo someone else's.`)
  return { file: await gateway.read(response), etag }
}

export async function writeFile(
  gateway: Connection,
  source: ReadTenantFile,
  replaced?: InForce,
): Promise<ConfigWritten> {
  const headers = { [replaced ? 'if-match' : 'if-none-match']: replaced?.etag ?? '*' }
  try {
    return await gateway.send('PUT', '/v1/config', { body: source.file, headers })
  } catch (error) {
    if (!(error instanceof RequestFailure)) throw error
    if (error.faults) throw source.refuse(error.faults)
    if (error.code === 'tenant_not_found') {
      throw new CommandFailure(`There is no tenant at ${gateway.url}, and only the operator's key can create one.`)
    }
    if (error.code !== 'config_changed' && error.code !== 'config_exists') throw error
    throw new CommandFailure('Nothing was changed: someone else changed the tenant meanwhile. Run this again.')
  }
}

export async function apply(path: string, options: ApplyOptions): Promise<void> {
  const source = readTenantFile(path)
  const gateway = new Connection(options)
  const inForce = await fileInForce(gateway)
  const review = inForce && (await reviewFile(gateway, source))
  // Only the gateway knows a template, and it checks the same things again.
  if (!review && templateRef(source.config.policy?.extends) === null) checkOffline(source)
  const warnings: Fault[] = []
  const warnOnce = (found: Fault[] = []): void => {
    const news = found.filter(
      ({ path, message }) => !warnings.some((one) => one.path === path && one.message === message),
    )
    warnings.push(...news)
    warn(source, news)
  }
  if (!options.json) remark(...ruleLines(review))
  const changes = changesBetween(inForce?.file ?? {}, source.file)
  const plan = { applied: false, created: inForce === undefined, changes, warnings, rules: review?.rules }
  if (inForce && changes.length === 0) {
    warnOnce(review?.warnings)
    return report(options, plan, [`No changes: ${path} is already in force.`])
  }

  const lines = [inForce ? `Changes to ${gateway.url}:` : `A new tenant at ${gateway.url}:`, ...changeLines(changes)]
  if (!options.json) print(lines)
  warnOnce(review?.warnings)
  if (options.dryRun) return report(options, plan, ['Nothing was changed (--dry-run).'])
  await confirm(options, lines, inForce ? 'Apply these changes?' : 'Create this tenant?')
  const written = await writeFile(gateway, source, inForce)
  warnOnce(written.warnings)
  // A new upstream can be asked for its tools only now.
  if (!review || review.unlisted.length > 0) warnOnce((await reviewInForce(gateway))?.warnings)
  report(options, { ...plan, ...written, warnings, applied: true }, [
    `${written.created ? 'Created' : 'Updated'} the tenant ${written.slug}.`,
  ])
}
