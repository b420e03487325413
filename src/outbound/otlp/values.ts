// Values in OTLP's JSON encoding, where a 64-bit integer is a decimal string.
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import type { ActionSummary } from '../../core/wire/action.ts'

export interface KeyValue {
  key: string
  value: object
}

export function unixNano(epochMs: number): string {
  return `${Math.trunc(epochMs)}000000`
}

export function keyValues(members: JsonObject): KeyValue[] {
  return Object.entries(members)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([key, value]) => ({ key, value: anyValue(value) }))
}

function anyValue(value: unknown): object {
  if (typeof value === 'boolean') return { boolValue: value }
  if (typeof value === 'number')
    return Number.isSafeInteger(value) ? { intValue: String(value) } : { doubleValue: value }
  return { stringValue: typeof value === 'string' ? value : JSON.stringify(value) }
}

/** Nested members under dotted names, which every backend can search. */
export function flattened(prefix: string, members: JsonObject): JsonObject {
  const parts = Object.entries(members).map(([name, value]) =>
    isJsonObject(value) ? flattened(`${prefix}.${name}`, value) : { [`${prefix}.${name}`]: value },
  )
  return Object.assign({}, ...parts)
}

/** Under the names that the gateway's own log lines use. */
export function callAttributes({ tool, agent, created_at, ...action }: ActionSummary): JsonObject {
  return { 'gen_ai.tool.name': tool, 'gen_ai.agent.name': agent, ...flattened('egret.action', action) }
}
