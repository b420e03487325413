// How much memory JSON takes once it is parsed. Its length says little: `[{},{},…]` grows twenty times.

/** The most that one parsed text may take, in bytes. Ordinary records reach about half of it at 8 MiB. */
export const MAX_JSON_WEIGHT: number = 32 * 1024 * 1024
/** A text of this length or less cannot weigh enough to matter, so it is not read. */
const UNWEIGHED_LENGTH = 4096

/** V8's sizes in workerd, rounded up. `shape` is for a member that no earlier object had after the same members. */
const BYTES = { container: 40, slot: 4, string: 16, fraction: 12, shape: 112 }
const TRACKED_DEPTH = 256
const [QUOTE, COMMA, POINT, COLON, BACKSLASH] = [0x22, 0x2c, 0x2e, 0x3a, 0x5c]

const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39

interface Span {
  start: number
  end: number
  weight: number
}

/** One pass, in bounded memory, over text that need not be valid. `heavy` are the containers at `depth` past the limit. */
function measure(text: string, depth: number): { weight: number; heavy: Span[] } {
  const heavy: Span[] = []
  const shapes = new Set<number>()
  const outerShapes = new Int32Array(TRACKED_DEPTH)
  let [weight, level, shape, start, weightBefore] = [0, 0, 0, 0, 0]
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at)
    if (code === QUOTE) {
      const opening = at
      while (++at < text.length && text.charCodeAt(at) !== QUOTE) if (text.charCodeAt(at) === BACKSLASH) at++
      let next = at + 1
      while (text.charCodeAt(next) <= 0x20) next++
      if (text.charCodeAt(next) !== COLON) {
        weight += BYTES.string + at - opening
        continue
      }
      for (let index = opening; index < at; index++) shape = Math.imul(shape ^ text.charCodeAt(index), 0x01000193)
      // A name that is a number gets a table in each object that has it.
      if (shapes.has(shape >> 2) && !isDigit(text.charCodeAt(opening + 1))) continue
      weight += BYTES.shape + at - opening
      if (shapes.size * BYTES.shape < MAX_JSON_WEIGHT) shapes.add(shape >> 2)
    } else if (code === COMMA) {
      weight += BYTES.slot
    } else if (code === 0x7b || code === 0x5b) {
      if (level === depth) {
        start = at
        weightBefore = weight
      }
      outerShapes[level++ % TRACKED_DEPTH] = shape
      shape = 0
      weight += BYTES.container
    } else if (code === 0x7d || code === 0x5d) {
      shape = outerShapes[--level % TRACKED_DEPTH] ?? 0
      const own = weight - weightBefore
      if (level === depth && own > MAX_JSON_WEIGHT) heavy.push({ start, end: at + 1, weight: own })
    } else if (code === POINT || ((code | 0x20) === 0x65 && isDigit(text.charCodeAt(at - 1)))) {
      weight += BYTES.fraction
    }
  }
  return { weight, heavy }
}

/** About how many bytes `JSON.parse` would allocate. A short text counts as its length. */
export function jsonWeight(text: string): number {
  return text.length <= UNWEIGHED_LENGTH ? text.length : measure(text, -1).weight
}

/**
 * Rewrites as a string each object or array that lies `depth` levels down and is too heavy to parse, so that no text
 * is lost. Null where the rest is still too heavy.
 */
export function quoteHeavy(text: string, depth: number): string | null {
  if (text.length <= UNWEIGHED_LENGTH) return text
  const { weight, heavy } = measure(text, depth)
  const left = heavy.reduce((sum, span) => sum - span.weight + span.end - span.start, weight)
  if (left > MAX_JSON_WEIGHT) return null
  return heavy.reduceRight(
    (whole, { start, end }) => whole.slice(0, start) + JSON.stringify(text.slice(start, end)) + whole.slice(end),
    text,
  )
}
