// What a server asks for when it turns a token away (RFC 6750, section 3), and sets of scopes.

/** An upstream's answer of 401 or 403, with its `WWW-Authenticate`. */
export interface Challenge {
  status: number
  header: string | null
}

const MAX_HEADER_LENGTH = 8192
/** Quoted values are consumed whole, so that no description's words pass for a parameter. */
const PARAMETER = /\b(\w{1,32}) ?= ?(?:"((?:[^"\\]|\\.)*)"|([^\s,"]+))/g

export function parametersOf(header: string | null): Partial<Record<'error' | 'scope' | 'resource_metadata', string>> {
  const found = (header ?? '').slice(0, MAX_HEADER_LENGTH).matchAll(PARAMETER)
  return Object.fromEntries(Array.from(found, ([, name = '', quoted, bare]) => [name.toLowerCase(), quoted || bare]))
}

/** Undefined where there is none. */
export function scopeUnion(...scopes: (string | undefined)[]): string | undefined {
  return [...new Set(scopes.flatMap((scope) => scope?.match(/\S+/g) ?? []))].join(' ') || undefined
}
