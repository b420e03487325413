// Name patterns. `*` is any run of characters; all else is literal, case counts, and the whole name must match.

/** Taking each literal at its first place never needs to go back, so no pattern is slow. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...middle] = pattern.split('*')
  const last = middle.pop()
  if (last === undefined) return pattern === name
  if (!name.startsWith(first)) return false
  let at = first.length
  for (const literal of middle) {
    const found = name.indexOf(literal, at)
    if (found < 0) return false
    at = found + literal.length
  }
  return name.length - last.length >= at && name.endsWith(last)
}

const MAX_REMEMBERED_NAMES = 4096

/** Remembers a function's answers by name, and starts afresh when it holds too many. */
export function memoize<T extends object>(compute: (name: string) => T): (name: string) => T {
  const answers = new Map<string, T>()
  return (name) => {
    let answer = answers.get(name)
    if (answer === undefined) {
      if (answers.size === MAX_REMEMBERED_NAMES) answers.clear()
      answer = compute(name)
      answers.set(name, answer)
    }
    return answer
  }
}

/** The items that have a pattern which matches a name. */
export type PatternIndex<T> = (name: string) => readonly T[]

export function indexPatterns<T>(items: Iterable<T>, patternsOf: (item: T) => readonly string[]): PatternIndex<T> {
  const byPattern = new Map<string, T[]>()
  for (const item of items) {
    for (const pattern of patternsOf(item)) {
      if (!byPattern.get(pattern)?.push(item)) byPattern.set(pattern, [item])
    }
  }
  const globs = [...byPattern.keys()].filter((pattern) => pattern.includes('*'))
  return memoize((name) => {
    const patterns = [name, ...globs.filter((glob) => matchesPattern(glob, name))]
    return [...new Set(patterns.flatMap((pattern) => byPattern.get(pattern) ?? []))]
  })
}

/** Orders by UTF-16 code unit, which no locale changes. */
export function compareNames(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}

/** Whether some name matches both patterns. */
export function patternsOverlap(a: string, b: string): boolean {
  if (!a.includes('*')) return matchesPattern(b, a)
  if (!b.includes('*')) return matchesPattern(a, b)
  // The stars can take in all that lies between them, so only the two ends can disagree.
  const [headA, headB] = [a.slice(0, a.indexOf('*')), b.slice(0, b.indexOf('*'))]
  const [tailA, tailB] = [a.slice(a.lastIndexOf('*') + 1), b.slice(b.lastIndexOf('*') + 1)]
  return (headA.startsWith(headB) || headB.startsWith(headA)) && (tailA.endsWith(tailB) || tailB.endsWith(tailA))
}
