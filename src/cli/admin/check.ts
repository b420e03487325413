// Finds what the gateway would refuse in a tenant file, with no gateway.
import { templateSchema } from '../../core/config/policy.ts'
import { egressFaults } from '../../core/config/references.ts'
import type { Fault } from '../../core/errors.ts'
import { expandPolicy, templateRef } from '../../core/policy/expand.ts'
import { lockWarnings } from '../../core/policy/locks.ts'
import { validate } from '../../core/validate.ts'
import { FileFailure } from '../source-file.ts'
import { faultsOf, type ReadTenantFile, readTenantFile } from '../tenant-file.ts'
import { jsonLines, type Output, print, remark, report } from '../terminal.ts'

export interface CheckOptions extends Output {
  template?: string
}

/** Throws for a fault, and returns the warnings. */
export function checkOffline({ config, refuse }: ReadTenantFile, templatePath?: string): Fault[] {
  const faults = egressFaults(config, { EGRET_ALLOW_LOOPBACK: 'true' })
  if (faults.length > 0) throw refuse(faults)
  const warnings = egressFaults(config, {})
  const extendsTemplate = templateRef(config.policy?.extends) !== null
  if (extendsTemplate && templatePath === undefined) {
    const message = 'names a template, so what the rules override was not checked. Give it with --template'
    return [...warnings, { path: 'policy.extends', message }]
  }
  const inherited = extendsTemplate && templatePath ? (readTenantFile(templatePath).config.policy ?? {}) : undefined
  try {
    const template = inherited && validate(templateSchema, inherited)
    expandPolicy(config.policy, template, config)
    warnings.push(...lockWarnings(template ?? {}, () => 'policy.extends'))
  } catch (error) {
    throw refuse(faultsOf(error))
  }
  return warnings
}

export function warn({ locate }: ReadTenantFile, warnings: Fault[]): void {
  remark(...warnings.map((warning) => `Warning: ${locate(warning)}`))
}

export function check(path: string, options: CheckOptions): void {
  try {
    const source = readTenantFile(path)
    const warnings = checkOffline(source, options.template)
    warn(source, warnings)
    report(options, { file: path, valid: true, faults: [], warnings: warnings.map(source.place) }, [
      `${path} is valid.`,
    ])
  } catch (error) {
    if (options.json && error instanceof FileFailure) {
      print(jsonLines({ file: path, valid: false, faults: error.faults, warnings: [] }))
    }
    throw error
  }
}
