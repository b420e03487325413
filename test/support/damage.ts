// Inputs that are nearly right, which get further into a parser than random ones do.
import * as fc from 'fast-check'

/** The same cases each time. `FUZZ=50` runs fifty times as many. */
export const seeded = (runs: number) => ({ seed: 6, numRuns: runs * Number(process.env.FUZZ ?? 1) })

const SYNTAX = ['"', "'", '\\', '{', '}', '[', ']', ',', ':', ': ', '- ', '*', '&', '#', '%', '.', '\n', '\r', '\t']

export const junk = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.json({ maxDepth: 2 }),
  fc.constantFrom(...SYNTAX, '', '\\ud800', '1e999', '9'.repeat(30)),
)

/** The text with a few characters cut out, and something else put in. */
export const spliced = (text: string) =>
  fc.tuple(fc.nat(text.length), fc.nat(8), junk).map(([at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut))

const AWKWARD = ['__proto__', 'constructor', '', '*', '\ud800', 'x'.repeat(300), -1, 0, 0.5, 2 ** 53 - 1, true, null]
const CONTAINERS = [[], [null], [[]], {}, { toString: 1 }, { constructor: {} }]

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([name, member]) => [[name], ...pathsIn(member).map((path) => [name, ...path])])
}

/** A copy of the value with one member, at any depth, removed or replaced by something odd or by another member. */
export function altered<Value extends object>(value: Value): fc.Arbitrary<Value> {
  const path = fc.constantFrom(...pathsIn(value))
  const at = (root: any, steps: string[]) => steps.reduce((holder, name) => holder[name], root)
  const replacement = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom<unknown>(...AWKWARD),
    fc.constantFrom<unknown>(...CONTAINERS, undefined),
    path.map((steps) => at(value, steps)),
  )
  return fc.tuple(path, replacement).map(([steps, put]) => {
    const copy = structuredClone(value)
    at(copy, steps.slice(0, -1))[steps.at(-1)!] = put
    return copy
  })
}

/** The value's JSON, damaged as text or as a value. */
export const damagedJson = (value: object) =>
  fc.oneof(spliced(JSON.stringify(value)), {
    arbitrary: altered(value).map((changed) => JSON.stringify(changed)),
    weight: 3,
  })
