// Which of a tenant's values its CEL reads.

const READ = /(?<![.\w])values\b(?:\.(\w+))?/g

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : []
}

/** The names read as `values.NAME` in rules and contracts. Any other use of `values` may read all that are `known`. */
export function valuesRead(
  { rules = [], contracts }: { rules?: readonly { when?: string; set?: unknown }[]; contracts?: unknown },
  known: string[],
): Set<string> {
  const sources = textsIn([rules.map(({ when, set }) => [when, set]), contracts])
  return new Set(sources.flatMap((source) => [...source.matchAll(READ)].flatMap(([, name]) => name ?? known)))
}
