import type { JsonObject } from './value.ts'

/** The member at fault in an object that must have just these: the lowest unknown one, else the first missing. */
export function strayMember(
  object: JsonObject,
  required: readonly string[],
  optional: readonly string[] = [],
): { name: string; cause: string } | undefined {
  const [unknown] = Object.keys(object)
    .filter((name) => !required.includes(name) && !optional.includes(name))
    .sort()
  if (unknown !== undefined) return { name: unknown, cause: 'is not a known member' }
  const missing = required.find((name) => !Object.hasOwn(object, name))
  return missing === undefined ? undefined : { name: missing, cause: 'is missing' }
}
