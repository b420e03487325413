// Counts the time and memory that a CEL expression takes. The library has no such limit, so each node is wrapped.
import type { ASTNode } from '@marcbachmann/cel-js'
import { compileRegex } from '../cost/regex.ts'
import type { Steps } from '../cost/steps.ts'
import { isJsonObject } from '../json/value.ts'

const MAX_BUILT_BYTES = 32 * 1024 * 1024
const MAX_VALUE_DEPTH = 128
const STEPS_PER_NODE = 2
const STEPS_PER_ERROR = 300
const STEPS_PER_TIME_ZONE = 3000
/** A native search for text up to this long is as good as linear. */
const SHORT_NEEDLE = 32

const LOOPS = ['all', 'exists', 'exists_one', 'map', 'filter']
const SEARCHES = ['contains', 'indexOf', 'lastIndexOf', 'split']
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>=', 'in']
/** These hand on a value without reading it through. */
const PASSERS = ['has', 'bind', 'dyn', 'type', 'of', 'or', 'orValue', 'value', 'hasValue', 'startsWith', 'endsWith']

type Evaluate = (evaluator: unknown, node: unknown, scope: unknown) => unknown

/** How the library runs a node: as the node that a macro expanded to, as a macro, or as itself. */
interface Runnable {
  evaluate: Evaluate
  meta: { evaluate: Evaluate; alternate?: { evaluate: Evaluate }; macro?: { evaluate: Evaluate } }
}

/** What one evaluation has used. */
export class Usage {
  readonly steps: Steps
  #built = 0
  #weights: WeakMap<object, number> | undefined
  #lastError: unknown

  constructor(steps: Steps) {
    this.steps = steps
  }

  build(bytes: number): void {
    this.#built += bytes
    if (this.#built > MAX_BUILT_BYTES) this.steps.exhaust()
    this.steps.spend(bytes / 64)
  }

  /** An error's message is slow to make, and `exists` or `||` goes on after it. */
  fail(error: unknown): void {
    if (error === this.#lastError || this.steps.areSpent) return
    this.#lastError = error
    this.steps.spend(STEPS_PER_ERROR + String(Object(error).message).length / 16)
  }

  /** The steps to read a value through. A part that it holds twice counts twice, and is measured once. */
  weigh(value: unknown, depth = 0): number {
    if (typeof value === 'string' || value instanceof Uint8Array) return 0.5 + value.length / 16
    if (typeof value !== 'object' || value === null) return 0.5
    if (depth > MAX_VALUE_DEPTH) this.steps.exhaust()
    this.#weights ??= new WeakMap()
    let weight = this.#weights.get(value)
    if (weight !== undefined) return weight
    const parts = Array.isArray(value) ? value : value instanceof Map ? [...value].flat() : partsOf(value)
    weight = parts.reduce((sum: number, part) => sum + this.weigh(part, depth + 1), 2)
    this.#weights.set(value, weight)
    return weight
  }
}

function partsOf(value: object): unknown[] {
  const optional = value as { hasValue?: unknown; value(): unknown }
  if (typeof optional.hasValue === 'function') return optional.hasValue() ? [optional.value()] : []
  return Object.entries(value).flat()
}

function lengthOf(value: unknown): number {
  if (typeof value === 'string' || Array.isArray(value) || value instanceof Uint8Array) return value.length
  return value instanceof Map ? value.size : isJsonObject(value) ? Object.keys(value).length : 0
}

function bytesOf(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return 2 * value.length
  return typeof value === 'object' ? 64 + 16 * lengthOf(value) : 0
}

function nodesIn(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesIn)
  return isJsonObject(part) && 'op' in part ? [part as unknown as ASTNode] : []
}

type Charge = (value: unknown, usage: Usage) => void

const readThrough: Charge = (value, usage) => usage.steps.spend(usage.weigh(value))
const built: Charge = (value, usage) => usage.build(bytesOf(value))
const listed: Charge = (value, usage) => usage.steps.spend(lengthOf(value))
/** A list or a map of the arguments knows its size and finds a key at once. */
const lookedInto: Charge = (value, usage) => value instanceof Map || readThrough(value, usage)

/** What a call costs beyond reading its operands, charged before it runs. */
function chargeCall(name: string, [first, second]: unknown[], usage: Usage): void {
  const length = lengthOf(first)
  if (name === 'join') usage.build(2 * length * lengthOf(second) + 32 * usage.weigh(first))
  else if (SEARCHES.includes(name)) usage.steps.spend((length * Math.max(0, lengthOf(second) - SHORT_NEEDLE)) / 32)
  // The library reads a duration with a backtracking pattern.
  else if (name === 'duration') usage.steps.spend(length ** 3 / 8)
  else if (name === 'json') usage.build(16 * length)
  else if (name.startsWith('get') && second !== undefined) usage.steps.spend(STEPS_PER_TIME_ZONE)
  if (name === 'split' && second === '') usage.build(8 * length)
}

/** Makes a parsed expression count what it uses, in the `Usage` that `current` gives while it runs. */
export function countCosts(root: ASTNode, current: () => Usage): void {
  function wrap(node: ASTNode, charge?: Charge, whenSpent?: boolean): void {
    const runnable = node as unknown as Runnable
    const { meta } = runnable
    const [run, ownCharge] = prepare(node)
    runnable.evaluate = (evaluator, _, scope) => {
      const usage = current()
      // `all` and `exists` go on past errors, so they are given the answer that ends them.
      if (whenSpent !== undefined && usage.steps.areSpent) return whenSpent
      usage.steps.spend(STEPS_PER_NODE)
      try {
        const inner = meta.alternate ?? meta.macro
        const value = run ? run(evaluator, node, scope) : (inner ?? meta).evaluate(evaluator, inner ?? node, scope)
        ownCharge?.(value, usage)
        charge?.(value, usage)
        return value
      } catch (error) {
        usage.fail(error)
        throw error
      }
    }
  }

  /** Wraps a node's operands. Gives what runs in the node's place, and what its own value costs. */
  function prepare(node: ASTNode): [Evaluate | undefined, Charge | undefined] {
    const operands = node.op === 'value' ? [] : nodesIn(node.args)
    if (node.op === 'call' || node.op === 'rcall') return prepareCall(node.args[0], operands)
    for (const [at, operand] of operands.entries()) {
      if (node.op === 'in' && at === 1) wrap(operand, lookedInto)
      else
        wrap(
          operand,
          COMPARISONS.includes(node.op) || node.op === 'map' || (at > 0 && node.op.startsWith('['))
            ? readThrough
            : undefined,
        )
    }
    return [undefined, ['+', 'list', 'map'].includes(node.op) ? built : undefined]
  }

  function prepareCall(name: string, operands: ASTNode[]): [Evaluate | undefined, Charge | undefined] {
    if (name === 'matches') return [matcher(operands), undefined]
    if (LOOPS.includes(name)) {
      const whenSpent = name === 'all' ? false : name === 'exists' ? true : undefined
      for (const [at, operand] of operands.entries())
        at === 0 ? wrap(operand, listed) : wrap(operand, undefined, whenSpent)
      return [undefined, built]
    }
    if (PASSERS.includes(name)) {
      for (const [at, operand] of operands.entries())
        wrap(operand, at > 0 && name.endsWith('With') ? readThrough : undefined)
      return [undefined, undefined]
    }
    const values: unknown[] = []
    for (const [at, operand] of operands.entries()) {
      wrap(operand, (value, usage) => {
        if (name !== 'size' || !Array.isArray(value)) lookedInto(value, usage)
        values[at] = value
        // The library evaluates operands from last to first, so by now all are known.
        if (at === 0) chargeCall(name, values.splice(0), usage)
      })
    }
    return [undefined, name === 'json' ? readThrough : built]
  }

  /** CEL's `matches` is RE2. The library would use RegExp, which can take exponential time. */
  function matcher([subject, pattern]: ASTNode[]): Evaluate {
    if (!subject || pattern?.op !== 'value') throw new TypeError('The pattern of matches() must be written out')
    const regex = compileRegex(String(pattern.args))
    wrap(subject)
    return (evaluator, _, scope) => {
      const text = (subject as unknown as Runnable).evaluate(evaluator, subject, scope)
      if (typeof text !== 'string') throw new TypeError('matches() needs a string')
      return regex(text, current().steps)
    }
  }

  wrap(root, (value, usage) => typeof value === 'object' && usage.build(16 * usage.weigh(value)))
}
