// The forms of Deedglass's names.

/** A person or a session. */
export const REF: RegExp = /^[A-Za-z0-9._~:@/+=-]{1,256}$/
/** A connector, a dot, and the tool's own name. */
export const TOOL: RegExp = /^[a-z][a-z0-9-]{1,31}\.[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$/
export const ERROR_CODE: RegExp = /^[a-z][a-z0-9_]{0,63}$/
export const RULE: RegExp = /^[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}$/

export function idPattern(prefix: string): RegExp {
  return new RegExp(`^${prefix}_[0-7][0-9a-hjkmnp-tv-z]{25}$`)
}
