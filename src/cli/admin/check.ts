// Finds what the gateway would refuse in a tenant file and, where there is one to ask, what matches none of its tools.
import { egressFaults } from '../../core/config/references.ts'
import type { Fault } from '../../core/errors.ts'
import { templateRef } from '../../core/policy/expand.ts'
import { runTests, testFaults } from '../../core/rehearsal/tests.ts'
import { faultText } from '../../core/validate.ts'
import type { Review } from '../../core/wire/config.ts'
import { Connection } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { type Loaded, loadSource } from '../policy/load.ts'
import { FileFailure } from '../source-file.ts'
import { readTemplateChain } from '../template-file.ts'
import { type ReadTenantFile, readTenantFile } from '../tenant-file.ts'
import { jsonLines, print, remark, report } from '../terminal.ts'
import { reviewFile, ruleLines } from './review.ts'

const LOCAL = { EGRET_ALLOW_LOOPBACK: 'true' }

export interface CheckOptions extends ConnectionOptions {
  template?: string
  strict?: boolean
}

/** Throws for a fault or a failed test, and returns the warnings. */
export function checkLoaded({ refuse }: ReadTenantFile, { config, rehearsal, warnings, place }: Loaded): Fault[] {
  const faults = [...egressFaults(config, LOCAL), ...testFaults(runTests(rehearsal, config.tests))]
  if (faults.length > 0) throw refuse(faults.map(place))
  return [...egressFaults(config, {}).map(place), ...warnings]
}

export function checkOffline(source: ReadTenantFile, templatePath?: string): Fault[] {
  const { config, refuse } = source
  if (templateRef(config.policy?.extends) === null) return checkLoaded(source, loadSource(source))
  if (templatePath !== undefined) return checkLoaded(source, loadSource(source, readTemplateChain(templatePath)))
  const faults = egressFaults(config, LOCAL)
  if (faults.length > 0) throw refuse(faults)
  const message = `names a template, so ${config.tests ? 'the tests and ' : ''}what the rules override could not be checked. Give it with --template`
  return [...egressFaults(config, {}), { path: 'policy.extends', message }]
}

export function warn({ locate }: ReadTenantFile, warnings: Fault[]): void {
  remark(...warnings.map((warning) => `Warning: ${warning.path ? locate(warning) : faultText(warning)}`))
}

/** A gateway that only the environment names is a bonus: without it, the file is still checked. */
async function reviewIfConnected(source: ReadTenantFile, options: CheckOptions): Promise<Review | undefined> {
  // A template in a file may be one that the gateway does not have yet.
  if (options.url === undefined && (options.template !== undefined || !process.env.EGRET_URL)) return undefined
  try {
    return await reviewFile(new Connection(options), source)
  } catch (error) {
    const isUnreachable = error instanceof CommandFailure && !(error instanceof FileFailure)
    if (options.url !== undefined || !isUnreachable) throw error
    remark(`Tool names were not checked. ${error.message}`)
    return undefined
  }
}

export async function check(path: string, options: CheckOptions): Promise<void> {
  try {
    const source = readTenantFile(path)
    const review = await reviewIfConnected(source, options)
    const warnings = review?.warnings ?? checkOffline(source, options.template)
    warn(source, warnings)
    const result = { file: path, valid: true, faults: [], warnings: warnings.map(source.place), rules: review?.rules }
    report(options, result, [...ruleLines(review), `${path} is valid.`])
    if (options.strict && warnings.length > 0) throw new CommandFailure('With --strict, a warning is a failure.')
  } catch (error) {
    if (options.json && error instanceof FileFailure) {
      print(jsonLines({ file: path, valid: false, faults: error.faults, warnings: [] }))
    }
    throw error
  }
}
