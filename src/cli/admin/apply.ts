import { templateRef } from '../../core/policy/expand.ts'
import { ENGINE_HEADER, presetNotice } from '../../core/policy/preset-notice.ts'
import type { Engine } from '../../core/policy/vocabulary.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { Connection, RequestFailure } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { type ReadTenantFile, readTenantFile } from '../tenant-file.ts'
import { ask, print, remark, report } from '../terminal.ts'
import { checkOffline, warn } from './check.ts'
import { changeLines, changesBetween } from './difference.ts'

export interface ApplyOptions extends ConnectionOptions {
  yes?: boolean
  dryRun?: boolean
}

interface InForce {
  file: unknown
  etag: string
  /** A gateway that has only one engine does not say. */
  engine: string | null
}

/** Undefined where the tenant does not exist. */
async function fileInForce(gateway: Connection): Promise<InForce | undefined> {
  let response: Response
  try {
    response = await gateway.open('GET', '/v1/config')
  } catch (error) {
    if (error instanceof RequestFailure && error.code === 'tenant_not_found') return undefined
    throw error
  }
  const etag = response.headers.get('etag')
  if (etag === null) throw new CommandFailure(`${gateway.url} sent no ETag, so a write could undo someone else's.`)
  return { file: await gateway.read(response), etag, engine: response.headers.get(ENGINE_HEADER) }
}

async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) {
    throw new CommandFailure('Nothing was changed: there is no terminal to ask at. Add --yes to apply.', EXIT_MISUSE)
  }
  if (!/^y(es)?$/i.test((await ask(`${question} [y/N] `)).trim())) throw new CommandFailure('Nothing was changed.')
}

async function write(gateway: Connection, source: ReadTenantFile, replaced?: InForce): Promise<ConfigWritten> {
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
  // Only the gateway knows a template, and it checks the same things again.
  if (templateRef(source.config.policy?.extends) === null) checkOffline(source)
  const gateway = new Connection(options)
  const inForce = await fileInForce(gateway)
  const changes = changesBetween(inForce?.file ?? {}, source.file)
  const plan = { applied: false, created: inForce === undefined, changes }
  if (inForce && changes.length === 0) {
    if (inForce.engine) warn(source, presetNotice(Number(inForce.engine) as Engine, source.config.policy?.extends))
    return report(options, plan, [`No changes: ${path} is already in force.`])
  }

  const lines = [inForce ? `Changes to ${gateway.url}:` : `A new tenant at ${gateway.url}:`, ...changeLines(changes)]
  if (!options.json) print(lines)
  if (options.dryRun) return report(options, plan, ['Nothing was changed (--dry-run).'])
  if (!options.yes) {
    if (options.json) for (const line of lines) remark(line)
    await confirm(inForce ? 'Apply these changes?' : 'Create this tenant?')
  }
  const written = await write(gateway, source, inForce)
  warn(source, written.warnings)
  report(options, { ...plan, ...written, applied: true }, [
    `${written.created ? 'Created' : 'Updated'} the tenant ${written.slug}.`,
  ])
}
