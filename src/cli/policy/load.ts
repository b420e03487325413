import { templateSchema } from '../../core/config/policy.ts'
import { parseTenantFile, type TenantFile } from '../../core/config/tenant-file.ts'
import { EgretError } from '../../core/errors.ts'
import { templateRef } from '../../core/policy/expand.ts'
import { Rehearsal } from '../../core/rehearsal/rehearsal.ts'
import { validate } from '../../core/validate.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { type ReadTenantFile, readTenantFile } from '../tenant-file.ts'

/** With no file, a tenant that has the defaults. A template is the `policy` section of a file of its own. */
export function loadRehearsal(path?: string, templatePath?: string): { rehearsal: Rehearsal; file: TenantFile } {
  if (path === undefined) return { rehearsal: new Rehearsal(parseTenantFile({})), file: {} }
  const source = readTenantFile(path)
  return { rehearsal: rehearsalOf(path, source, templatePath), file: source.file }
}

export function rehearsalOf(path: string, { config, locate }: ReadTenantFile, templatePath?: string): Rehearsal {
  const extendsTemplate = templateRef(config.policy?.extends) !== null
  if (extendsTemplate !== (templatePath !== undefined)) {
    const cause = extendsTemplate ? 'extends a template: give it with --template' : 'extends no template'
    throw new CommandFailure(`${path}: ${cause}.`, EXIT_MISUSE)
  }
  const template = templatePath ? validate(templateSchema, readTenantFile(templatePath).config.policy ?? {}) : undefined
  try {
    return new Rehearsal(config, template)
  } catch (error) {
    if (error instanceof EgretError && error.extras.faults) {
      throw new CommandFailure(error.extras.faults.map(locate).join('\n'))
    }
    throw error
  }
}
