// Arguments whose names model APIs refuse are listed under safe ones, and given their own back before a call is
// decided, so that the policy and the upstream read the same names.
import { isSafeArgumentName, safeArgumentName } from '../core/argument-names.ts'
import type { JsonObject } from '../core/json/value.ts'

/** From an argument's own name to the one that it is listed under. */
export type SafeNames = ReadonlyMap<string, string>

export function safeNamesFor(own: string[]): SafeNames {
  const taken = new Set(own)
  const names = new Map<string, string>()
  for (const name of [...taken].filter((one) => !isSafeArgumentName(one))) {
    const safe = safeArgumentName(name, (one) => taken.has(one))
    taken.add(safe)
    names.set(name, safe)
  }
  return names
}

function renamed(members: JsonObject, names: ReadonlyMap<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(members).map(([name, value]) => [names.get(name) ?? name, value]))
}

export function withSafeNames(names: SafeNames, schema: JsonObject): JsonObject {
  if (names.size === 0) return schema
  const required = Array.isArray(schema.required) && schema.required.map((name) => names.get(name) ?? name)
  return { ...schema, properties: renamed(schema.properties as JsonObject, names), ...(required && { required }) }
}

export function withDeclaredNames(names: SafeNames, args: JsonObject): JsonObject {
  const used = [...names].filter(([name, safe]) => Object.hasOwn(args, safe) && !Object.hasOwn(args, name))
  return used.length === 0 ? args : renamed(args, new Map(used.map(([name, safe]) => [safe, name])))
}
