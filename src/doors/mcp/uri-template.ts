// Whether a URI is one that a template can expand to (RFC 6570, section 3.2). Any variable may be left out.
import { RE2JS } from 're2js'
import { parse } from 'uri-template'
import { BoundedMap } from '../../tenancy/bounded-map.ts'

type Part = ReturnType<typeof parse>['ast']['parts'][number]

const MAX_TEMPLATE_LENGTH = 2048
/** Weighed by the templates' length. */
const compiled = new BoundedMap<RE2JS | null>(50_000)

function patternOf(part: Part): string {
  if (part.type === 'literal') return RE2JS.quote(part.value)
  const { operator, variables } = part
  const isExploded = variables.some(({ modifier }) => modifier?.type === 'explode')
  const name = isExploded ? '[^=&;/?#]+' : `(?:${variables.map((variable) => RE2JS.quote(variable.name)).join('|')})`
  const pair = `${name}(?:=[^&#]*)?`
  const patterns = {
    '': '[^/?#]*',
    '+': '.*',
    '#': '(?:#.*)?',
    '.': '(?:\\.[^/?#]*)?',
    '/': `(?:/[^/?#]*)${isExploded ? '*' : `{0,${variables.length}}`}`,
    ';': `(?:;${name}(?:=[^;/?#]*)?)*`,
    '?': `(?:\\?${pair}(?:&${pair})*)?`,
    '&': `(?:&${pair})*`,
  }
  return patterns[operator || '']
}

/** An upstream writes the template and an agent the URI, so they meet on an engine that never backtracks. */
function compile(template: string): RE2JS | null {
  try {
    return RE2JS.compile(parse(template).ast.parts.map(patternOf).join(''))
  } catch {
    return null
  }
}

export function fitsTemplate(template: string, uri: string): boolean {
  // A completion names a template by its own text.
  if (template === uri) return true
  const [start = ''] = template.split('{', 1)
  if (template.length > MAX_TEMPLATE_LENGTH || !uri.startsWith(start)) return false
  if (compiled.get(template) === undefined) compiled.set(template, compile(template), template.length)
  return compiled.get(template)?.matches(uri) ?? false
}
