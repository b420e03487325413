// The ways in which a tenant's own file could take a call out from under a template's locked rule.
import type { Template } from '../config/policy.ts'
import type { UnwrapSection } from '../config/reduction.ts'
import type { RuleSection } from '../config/rule.ts'
import { type Fault, formatPath } from '../errors.ts'
import type { Rule } from './document.ts'
import { patternsOverlap } from './patterns.ts'
import { DIMENSION_NAMES, ORIGIN_KEYS } from './vocabulary.ts'

const MEASURED = [
  ...DIMENSION_NAMES,
  ...ORIGIN_KEYS,
  'amount_over',
  'count_over',
  'currency',
  'after',
  'not_after',
  'danger',
  'finding',
  'unless',
]

/** An unwrapped call is decided under the inner name, which a lock on the outer tool would never see. */
export function unwrapFaults(rules: readonly Rule[], unwrap: UnwrapSection = []): Fault[] {
  const locks = rules.filter(({ locked, verdict }) => locked && verdict !== 'ALLOW')
  return unwrap.flatMap(({ tool }, at) => {
    const lock = locks.find(({ match }) => match.tool?.some((pattern) => patternsOverlap(pattern, tool)))
    const message = `would have a tool decided under another name, and the locked rule "${lock?.id}" covers it`
    return lock ? [{ path: formatPath(['unwrap', at, 'tool']), message }] : []
  })
}

export const RENAMING = "goes by a tool's name, which a tenant can change by renaming its upstream"

/** Whether each pattern names only tools of these upstreams. */
export function isOnUpstreams(patterns: string | string[], upstreams: string[]): boolean {
  return [patterns].flat().every((pattern) => upstreams.some((name) => pattern.startsWith(`${name}.`)))
}

function* weaknesses({ match = {}, when = '' }: RuleSection, lockedUpstreams: string[]): Generator<string> {
  const hasFixedNames = match.tool !== undefined && isOnUpstreams(match.tool, lockedUpstreams)
  if (!hasFixedNames && (match.tool !== undefined || /(?<![.\w])tool\b/.test(when))) {
    yield `${RENAMING}. Use match.upstream, or lock that upstream`
  } else if (!hasFixedNames && !match.upstream && /\bargs\b/.test(when)) {
    yield "reads arguments that a tenant's unwrap section can replace. Add match.upstream"
  } else if (match.upstream?.request !== undefined && /\bargs\b/.test(when)) {
    yield "reads an HTTP tool's arguments, which a tenant can rename under `parameters`"
  }
  if (match.agent !== undefined || /(?<![.\w])(labels|principal)\b/.test(when)) {
    yield "goes by an agent's name or a principal's labels, which a tenant chooses"
  }
  const measured = MEASURED.filter((key) => key in match)
  if (measured.length > 0) {
    yield `reads ${measured.join(', ')}, which a tenant can change through its tools' names, catalogue, contracts or perimeter. Only match.upstream is beyond its reach`
  }
  if (match.upstream?.tool !== undefined && match.upstream.request === undefined) {
    yield 'covers every tool of an HTTP upstream on its host, since a tenant names those itself. If the host has an HTTP API, add match.upstream.request'
  }
}

/** What an operator should know of a template's locked rules. `pathOf` says where to report the rule at an index. */
export function lockWarnings(
  { rules = [] }: Template,
  pathOf: (at: number) => string,
  lockedUpstreams: string[] = [],
): Fault[] {
  return rules.flatMap((rule, at) =>
    rule.locked && rule.verdict.toLowerCase() !== 'allow'
      ? Array.from(weaknesses(rule, lockedUpstreams), (cause) => ({
          path: pathOf(at),
          message: `locks "${rule.id}", which ${cause}`,
        }))
      : [],
  )
}
