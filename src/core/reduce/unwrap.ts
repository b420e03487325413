// A tool bus takes the real tool's name and arguments as arguments of its own. The real call is the one decided.
import type { UnwrapSection } from '../config/reduction.ts'
import { EgretError } from '../errors.ts'
import { writeJson } from '../json/exact.ts'
import { parseJsonExactly } from '../json/parse-exact.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { MAX_ARGS_DEPTH } from '../limits.ts'
import { TOOL_NAME } from '../names.ts'
import { indexPatterns } from '../policy/patterns.ts'
import { bySpecificity, type ToolRef } from './contracts.ts'
import { valueAt, withValueAt } from './walk.ts'

const MAX_WRAPPINGS = 4

export interface ToolCall extends ToolRef {
  args: JsonObject
}

export interface Unwrapped extends ToolCall {
  /** The arguments of the tool as it was called, around other arguments for the real one. */
  wrap(args: JsonObject): JsonObject
}

type Bus = UnwrapSection[number]

export function serverOf(tool: string): string | undefined {
  const dot = tool.indexOf('.')
  return dot > 0 ? tool.slice(0, dot) : undefined
}

function refusal(path: string, cause: string): EgretError {
  return new EgretError('invalid_request', 'invalid_wrapped_call', `args.${path} ${cause}.`, { param: `args.${path}` })
}

function parsed(text: string, path: string): unknown {
  try {
    return parseJsonExactly(text, MAX_ARGS_DEPTH, true)
  } catch (error) {
    throw refusal(path, `is text that cannot be read as arguments. ${(error as Error).message.replace(/\.$/, '')}`)
  }
}

function innerCall(outer: Unwrapped, bus: Bus, tool: unknown): Unwrapped {
  if (typeof tool !== 'string' || !TOOL_NAME.test(tool)) throw refusal(bus.name, 'must be the name of a tool')
  const names = {
    tool,
    server: bus.server ?? serverOf(tool) ?? outer.server,
    provider: bus.provider ?? outer.provider ?? outer.tool,
  }
  const path = bus.args
  if (path === undefined) {
    const { [bus.name]: _, ...args } = outer.args
    return { ...names, args, wrap: (next) => outer.wrap(withValueAt(next, bus.name, tool)) }
  }
  const given = valueAt(outer.args, path) ?? {}
  const isText = typeof given === 'string'
  const args = isText ? parsed(given, path) : given
  if (!isJsonObject(args)) throw refusal(path, "must be an object that holds the tool's arguments")
  return {
    ...names,
    args,
    wrap: (next) => outer.wrap(withValueAt(outer.args, path, isText ? writeJson(next) : next)),
  }
}

export function unwrapper(section: UnwrapSection): (call: ToolCall) => Unwrapped {
  const busesFor = indexPatterns(section, ({ tool }) => [tool])
  return (given) => {
    let call: Unwrapped = { ...given, server: given.server ?? serverOf(given.tool), wrap: (args) => args }
    for (let depth = 0; ; depth++) {
      const buses = busesFor(call.tool).toSorted((a, b) => bySpecificity(a.tool, b.tool))
      const bus = buses.find(({ name }) => valueAt(call.args, name) !== undefined)
      if (!bus) return call
      if (depth === MAX_WRAPPINGS)
        throw refusal(bus.name, `names a call that is wrapped more than ${MAX_WRAPPINGS} times`)
      call = innerCall(call, bus, valueAt(call.args, bus.name))
    }
  }
}
