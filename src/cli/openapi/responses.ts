// What an operation's responses mean for its tool: which types to ask for, and which headers to pass on.
import { headerName, TELLING_HEADER } from '../../core/config/http-fields.ts'
import { MAX_RESPONSE_HEADERS } from '../../core/config/http-tool.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { objectOf, targetOf } from './document.ts'

/** These are for a browser or a cache, or they carry a credential. */
const NOT_FOR_AGENTS =
  /^(access-control-.*|content-(type|encoding)|cache-control|date|expires|pragma|server|vary|set-cookie|authorization)$/i

function responsesOf(document: JsonObject, spec: JsonObject, statuses: RegExp): JsonObject[] {
  return Object.entries(objectOf(spec.responses))
    .filter(([status]) => statuses.test(status))
    .map(([, given]) => objectOf(given))
    .map((given) => (typeof given.$ref === 'string' ? objectOf(targetOf(document, given.$ref)) : given))
}

/** Undefined where the gateway's own `Accept`, which prefers JSON, will do. */
export function acceptOf(document: JsonObject, spec: JsonObject): string | undefined {
  const types = new Set(responsesOf(document, spec, /^2/).flatMap(({ content }) => Object.keys(objectOf(content))))
  const isServed = [...types].some((type) => /^application\/json\s*(;\s*charset.*)?$|\*|[^ -~]/i.test(type))
  return isServed || types.size === 0 ? undefined : [...types].join(', ')
}

export function responseHeadersOf(document: JsonObject, spec: JsonObject): string[] | undefined {
  const declared = responsesOf(document, spec, /./).flatMap(({ headers }) => Object.keys(objectOf(headers)))
  const names = [...new Set(declared.map((name) => name.toLowerCase()))].filter(
    (name) => !TELLING_HEADER.test(name) && !NOT_FOR_AGENTS.test(name) && headerName.safeParse(name).success,
  )
  return names.length > 0 ? names.slice(0, MAX_RESPONSE_HEADERS) : undefined
}
