// Users' regular expressions run on RE2, whose time is the text's length times the threads alive. Both are counted.
import { RE2JS } from 're2js'
import type { Steps } from './steps.ts'

const MAX_REGEX_SIZE = 20_000
const UNICODE_CLASS_SIZE = 20
const TOKEN = /\\[pPx]\{[^{}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|./gsu

export type Regex = (text: string, steps: Steps) => boolean

interface Threads {
  size: number
  clear(): void
}

interface Machine {
  step(running: Threads, next: Threads, ...rest: unknown[]): void
}

type Execute = (input: unknown, position: number, anchor: number, captures: number) => unknown

/** The parts of the library that do the matching. It has no public way to count or stop its work. */
interface Engine {
  onepass: unknown
  prefilter: { eval(input: unknown, position: number): boolean } | null
  executeEngine: Execute
  doExecuteNFA: Execute
  get(): Machine
  put(machine: Machine): void
}

/** About how many instructions a pattern compiles to, known before that is paid for. */
export function regexSize(source: string): number {
  const outer: number[] = []
  let size = 0
  let last = 0
  for (const [token, least, most] of source.matchAll(TOKEN)) {
    if (token === '(') {
      outer.push(size)
      size = 0
    } else if (token === ')') {
      last = size + 1
      size = (outer.pop() ?? 0) + last
    } else if (least !== undefined) {
      size += last * Number(most || least)
    } else {
      last = 1
      size += 1 + UNICODE_CLASS_SIZE * (token.match(/\\p/gi)?.length ?? 0)
    }
  }
  return outer.reduce((sum, one) => sum + one, size)
}

/** Throws for what is not RE2's syntax, or is too large. */
export function compileRegex(source: string): Regex {
  const size = regexSize(source)
  if (!(size <= MAX_REGEX_SIZE))
    throw new RangeError(`The pattern has over ${MAX_REGEX_SIZE} parts, with its repeats written out`)
  const regex = RE2JS.compile(source)
  const engine = regex.re2() as unknown as Engine
  if (engine.onepass) {
    return (text, steps) => {
      steps.spend(text.length + 1)
      return regex.test(text)
    }
  }
  // The library's other matchers keep megabytes of states for a pattern, and cannot be counted.
  engine.executeEngine = (input, ...rest) => engine.doExecuteNFA(input, ...rest)
  regex.test('')
  engine.executeEngine = (input, position, ...rest) =>
    engine.prefilter?.eval(input, position) === false ? null : engine.doExecuteNFA(input, position, ...rest)
  const machine = engine.get()
  engine.get = () => machine
  engine.put = () => {}
  const step = machine.step.bind(machine)
  return (text, steps) => {
    steps.spend(1 + (text.length * (4 + size / 16)) / 64)
    machine.step = (running, next, ...rest) => {
      try {
        steps.spend(1 + running.size)
      } catch (error) {
        running.clear()
        throw error
      }
      step(running, next, ...rest)
    }
    try {
      return regex.test(text)
    } finally {
      // The closure would keep this call's arguments alive.
      machine.step = step
    }
  }
}
