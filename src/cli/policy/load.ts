import type { NamedTemplate } from '../../core/config/template.ts'
import { templateRef } from '../../core/policy/expand.ts'
import { Rehearsal } from '../../core/rehearsal/rehearsal.ts'
import { type Inherited, inherit } from '../../core/template/inherit.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { readTemplateChain } from '../template-file.ts'
import { faultsOf, type ReadTenantFile, readTenantFile } from '../tenant-file.ts'

/** A tenant file with what it inherits, ready to decide calls. */
export interface Loaded extends Inherited {
  rehearsal: Rehearsal
}

export function loaded(file: unknown, chain: NamedTemplate[] = []): Loaded {
  const inherited = inherit(file, chain)
  return { ...inherited, rehearsal: new Rehearsal(inherited.config, inherited.policies) }
}

/** With no file, a tenant that has the defaults. */
export function loadRehearsal(path?: string, templatePath?: string): Loaded {
  return path === undefined ? loaded({}) : loadWithTemplate(path, readTenantFile(path), templatePath)
}

export function loadWithTemplate(path: string, source: ReadTenantFile, templatePath?: string): Loaded {
  const extendsTemplate = templateRef(source.config.policy?.extends) !== null
  if (extendsTemplate !== (templatePath !== undefined)) {
    const cause = extendsTemplate ? 'extends a template: give it with --template' : 'extends no template'
    throw new CommandFailure(`${path}: ${cause}.`, EXIT_MISUSE)
  }
  return loadSource(source, templatePath === undefined ? [] : readTemplateChain(templatePath))
}

export function loadSource({ file, refuse }: ReadTenantFile, chain?: NamedTemplate[]): Loaded {
  try {
    return loaded(file, chain)
  } catch (error) {
    throw refuse(faultsOf(error))
  }
}
