// What a tenant's `redact` section means for one tool.
import type { RedactSection } from '../config/redact.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { matchesPattern } from '../policy/patterns.ts'
import { SENSITIVE_KINDS, type SensitiveKind } from './kinds.ts'

/** The kinds to mask in the results of a tool that goes by any of these names. */
export function kindsToMask(section: RedactSection | undefined, ...names: (string | undefined)[]): SensitiveKind[] {
  if (!section) return []
  const matching = section.filter(({ match }) =>
    [match?.tool ?? '*'].flat().some((pattern) => names.some((name) => name && matchesPattern(pattern, name))),
  )
  return SENSITIVE_KINDS.filter((kind) => matching.some(({ results }) => results.includes(kind)))
}

/** The keywords that a value of the right type can fail. */
const CONSTRAINTS = new Set(
  `format pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum enum const uniqueItems contains
  minContains maxContains propertyNames patternProperties unevaluatedProperties not if then else`.split(/\s+/),
)
const SCHEMA_MAPS = /^(properties|\$defs|definitions|dependentSchemas)$/
const SUBSCHEMAS = /^(items|prefixItems|additionalItems|additionalProperties|allOf|anyOf|oneOf)$/

/**
 * A tool's output schema as its masked results satisfy it. Masking keeps types and structure, so those stay, and
 * whatever constrains a value goes: `[redacted:email]` is a string but not an email address.
 */
export function maskedSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(maskedSchema)
  if (!isJsonObject(schema)) return schema
  const kept = Object.entries(schema).flatMap(([keyword, value]) => {
    if (CONSTRAINTS.has(keyword) || (keyword === 'additionalProperties' && schema.patternProperties)) return []
    if (SCHEMA_MAPS.test(keyword) && isJsonObject(value)) {
      return [[keyword, Object.fromEntries(Object.entries(value).map(([name, one]) => [name, maskedSchema(one)]))]]
    }
    // Alternatives that only their constraints told apart now overlap.
    return [[keyword === 'oneOf' ? 'anyOf' : keyword, SUBSCHEMAS.test(keyword) ? maskedSchema(value) : value]]
  })
  return Object.fromEntries(kept)
}

/** A tool's definition as its clients are shown it. */
export function maskedDefinition(section: RedactSection | undefined, name: string, definition: JsonObject): JsonObject {
  if (!definition.outputSchema || kindsToMask(section, name).length === 0) return definition
  return { ...definition, outputSchema: maskedSchema(definition.outputSchema) }
}
