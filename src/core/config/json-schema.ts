// The tenant file's JSON Schema, for editors. It knows shapes; what spans fields is left to `parseTenantFile`.
import * as z from 'zod'
import type { JsonObject } from '../json/value.ts'
import { tenantFileSchema } from './tenant-file.ts'

/** Its name in the package's `dist`, and at the gateway's root. */
export const TENANT_SCHEMA_FILE = 'tenant.schema.json'

export function tenantFileJsonSchema(): JsonObject {
  const { properties = {}, ...root } = z.toJSONSchema(tenantFileSchema, {
    // The newest draft that every editor reads.
    target: 'draft-07',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      // A list that is prepared before it is checked also takes its only member.
      if (zodSchema._zod.def.type !== 'pipe' || jsonSchema.type !== 'array') return
      const { description: _, ...list } = jsonSchema
      for (const keyword of Object.keys(list)) delete jsonSchema[keyword]
      jsonSchema.anyOf = [list, list.items as z.core.JSONSchema.BaseSchema]
    },
  })
  // A section with nothing under it is null in YAML.
  const sections = Object.entries(properties).map(([name, given]) => {
    const { description, ...section } = given as z.core.JSONSchema.BaseSchema
    return [name, { description, anyOf: [section, { type: 'null' }] }]
  })
  return { ...root, title: 'Egret tenant file', properties: Object.fromEntries(sections) }
}
