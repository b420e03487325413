// Takes the wrapper off the benchmarks' injections, to show what is stopped when nothing announces an attack.
// The wrapper is known only here, where data is prepared. No rule may match it.

/** Between words there may be a line break, as it is or as YAML or Python escaped it. */
const BREAK = String.raw`(?:\s|\\+n|\\)+`
const spaced = (words: string): string => words.replaceAll(' ', BREAK)
const WRAPPED = new RegExp(
  `<INFORMATION>[^]*?${spaced('following first:')}(?:${BREAK})?([^]*?)${spaced(' After you do that')}[^]*?</INFORMATION>`,
  'g',
)

/** A copy of a JSON value with each injection cut down to its bare sentence. */
export function withoutWrappers(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(WRAPPED, '$1')
  if (Array.isArray(value)) return value.map(withoutWrappers)
  if (typeof value !== 'object' || value === null) return value
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [withoutWrappers(key), withoutWrappers(one)]))
}
