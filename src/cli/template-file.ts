// A template in a file: as a person wrote it, or as the API gave it.
import * as z from 'zod'
import { type NamedTemplate, type TemplateBody, templateBodySchema } from '../core/config/template.ts'
import { MAX_TENANT_FILE_BYTES, MAX_TENANT_FILE_DEPTH, tenantFileSchema } from '../core/config/tenant-file.ts'
import { parseJson } from '../core/json/parse.ts'
import { isJsonObject } from '../core/json/value.ts'
import { templateRef } from '../core/policy/expand.ts'
import { chainOf } from '../core/template/chain.ts'
import { checkTemplate } from '../core/template/check.ts'
import { validate } from '../core/validate.ts'
import { templateName, wholeTemplateSchema } from '../core/wire/tenants.ts'
import { readSourceFile, type SourceFile } from './source-file.ts'
import { faultsOf, scalarFault } from './tenant-file.ts'

export interface TemplateFile extends SourceFile {
  name?: string
  ref?: string
  body: TemplateBody
  inherits?: NamedTemplate[]
}

const fileSchema = templateBodySchema.extend({
  name: templateName.optional(),
  ref: z.string().optional(),
  inherits: wholeTemplateSchema.shape.inherits,
})

const IGNORED = ['$schema', 'version', 'created_at', 'warnings']
const TENANT_ONLY = Object.keys(tenantFileSchema.shape).filter((name) => !(name in templateBodySchema.shape))

export function readTemplateFile(path: string, ignored: string[] = []): TemplateFile {
  const source = readSourceFile(path, { kind: 'A template', maxBytes: MAX_TENANT_FILE_BYTES, scalarFault })
  try {
    const file = parseJson(source.text, MAX_TENANT_FILE_DEPTH)
    // YAML reads a section with nothing under it as null.
    const isKept = ([name, value]: [string, unknown]): boolean =>
      value !== null && ![...IGNORED, ...ignored].includes(name)
    const given = isJsonObject(file) ? Object.fromEntries(Object.entries(file).filter(isKept)) : file
    const { name, ref, inherits, ...body } = validate(fileSchema, given)
    return { ...source, name, ref, body, inherits }
  } catch (error) {
    throw source.refuse(faultsOf(error))
  }
}

/** What `--template` names. A tenant file will do, and its other sections are then ignored. */
export function readTemplateChain(path: string): NamedTemplate[] {
  const { ref = path, body, inherits = [], refuse } = readTemplateFile(path, TENANT_ONLY)
  if (templateRef(body.policy.extends) !== null && inherits.at(-1)?.ref !== body.policy.extends) {
    const message = 'names a template that this file does not hold. Give what `egret templates show` prints'
    throw refuse([{ path: 'policy.extends', message }])
  }
  try {
    checkTemplate({ ref, ...body }, inherits, { EGRET_ALLOW_LOOPBACK: 'true' })
  } catch (error) {
    throw refuse(faultsOf(error))
  }
  return chainOf({ ref, ...body, inherits })
}
