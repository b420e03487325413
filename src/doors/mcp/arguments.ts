// What the door needs of a tool's definition before a call is decided: its arguments' own names, and those that the
// request must repeat in `Mcp-Param-*` headers.
import { ProtocolError } from '@modelcontextprotocol/server'
import { EgretError } from '../../core/errors.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { httpSafeNames } from '../../outbound/http-schema.ts'
import { disagreeingArgument, type MirroredArgument, mirroredArguments } from '../../outbound/mcp/headers.ts'
import { pinsOf } from '../../outbound/mcp/pins.ts'
import { type SafeNames, safeNamesFor, withDeclaredNames } from '../../outbound/safe-names.ts'
import { httpToolOf, type Target } from '../../outbound/target.ts'
import type { UpstreamLists } from '../upstream-lists.ts'

export const HEADER_MISMATCH = -32020

const readings = new WeakMap<JsonObject, { names: SafeNames; mirrored: MirroredArgument[] }>()

export function mcpSafeNames({ inputSchema }: JsonObject): SafeNames {
  return safeNamesFor(Object.keys(Object(Object(inputSchema).properties)))
}

/** A pin is already in the isolate, so most calls need no list. */
async function definitionOf(lists: UpstreamLists, target: Target, name: string): Promise<JsonObject | undefined> {
  const hasSharedPins = target.config.pin !== false && !target.config.user_oauth
  const pin = hasSharedPins && pinsOf(target).get(name)
  if (pin) return pin.definition
  try {
    return (await lists.listing(target, 'tools', ({ entries }) => entries.has(name))).entries.get(name)?.definition
  } catch (error) {
    // The gate meets the same failure, and records it.
    if (error instanceof EgretError) return undefined
    throw error
  }
}

/** The arguments under their own names. `headers`, where given, must agree with them. */
export async function readArguments(
  lists: UpstreamLists,
  [target, name]: [Target, string],
  given: JsonObject,
  headers?: Headers,
): Promise<JsonObject> {
  const httpTool = httpToolOf(target, name)
  if (httpTool) return withDeclaredNames(httpSafeNames(httpTool), given)
  const definition = target.config.mcp && Object.keys(given).length > 0 && (await definitionOf(lists, target, name))
  if (!definition) return given
  const reading = readings.get(definition) ?? {
    names: mcpSafeNames(definition),
    mirrored: mirroredArguments(definition.inputSchema) ?? [],
  }
  readings.set(definition, reading)
  const args = withDeclaredNames(reading.names, given)
  const fault = headers && disagreeingArgument(reading.mirrored, args, headers)
  if (!fault) return args
  const message = `The header ${fault.header} is missing, or is not the argument "${fault.path.join('.')}" that it must repeat.`
  throw new ProtocolError(HEADER_MISMATCH, message)
}
