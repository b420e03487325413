import { readFileSync } from 'node:fs'
import * as z from 'zod'
import { agentName, toolName } from '../../core/config/fields.ts'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { writeJson } from '../../core/json/exact.ts'
import { parseJsonExactly } from '../../core/json/parse-exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { MAX_ARGS_DEPTH } from '../../core/limits.ts'
import { locateAnchors } from '../../core/reduce/origin.ts'
import { narrow } from '../../core/reduce/reducer.ts'
import { statedSignalsSchema } from '../../core/reduce/signals.ts'
import { validate } from '../../core/validate.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { loadRehearsal } from './load.ts'

export interface ExplainOptions {
  config?: string
  template?: string
  agent: string
  request?: string
  earlier?: string
  labels?: string
  signals?: string
  json?: boolean
}

const object = z.custom<JsonObject>(isJsonObject, 'must be an object')
const earlierCalls = z.array(z.object({ tool: toolName, args: object.default({}), result: z.unknown().optional() }))

/** JSON as it stands, or `@FILE`. */
function jsonOption<Schema extends z.ZodType>(name: string, text: string, schema: Schema): z.output<Schema> {
  try {
    const json = text.startsWith('@') ? fromUtf8(readFileSync(text.slice(1))) : text
    return validate(schema, parseJsonExactly(json, MAX_ARGS_DEPTH, true))
  } catch (error) {
    throw new CommandFailure(`${name}: ${(error as Error).message}`, EXIT_MISUSE)
  }
}

function explanation(tool: string, argsText: string, options: ExplainOptions): JsonObject & { lines: string[] } {
  validate(z.object({ tool: toolName, agent: agentName }), { tool, agent: options.agent })
  const called = { tool, args: jsonOption('args', argsText, object) }
  const given = { agent: options.agent, labels: jsonOption('--labels', options.labels ?? '{}', object) }
  const signals = jsonOption('--signals', options.signals ?? '{}', statedSignalsSchema)
  const { rehearsal } = loadRehearsal(options.config, options.template)
  rehearsal.hear(options.request ?? '')
  for (const call of jsonOption('--earlier', options.earlier ?? '[]', earlierCalls))
    rehearsal.ran(call, call.result, given)

  const { call, anchors: met, set, redact, matched: ids, ...decided } = rehearsal.decide(called, { ...given, signals })
  const { reducer, policy } = rehearsal
  const origins = new Map(met.map((anchor) => [anchor.token, anchor]))
  const anchors = locateAnchors(reducer, call.args, reducer.contractFor(call)).flatMap(({ path, value, token }) => {
    const anchor = origins.get(token)
    return anchor ? [{ path, value, type: anchor.type, origin: anchor.origin, first_seen_in: anchor.tool }] : []
  })
  const matched = ids.map((id) => ({ id, verdict: policy.rules.get(id)?.verdict }))
  const narrowed = narrow(reducer, { set, redact }, called, given) ?? undefined
  const section = (title: string, rows: string[]): string[] =>
    rows.length > 0 ? ['', title, ...rows.map((row) => `  ${row}`)] : []
  const lines = [
    `${decided.verdict}  ${call.tool}  (rule ${decided.rule})`,
    decided.reason,
    ...section(
      'Dimensions',
      Object.entries(decided.classification).map(
        ([name, { value, source }]) => `${name.padEnd(15)}${value.padEnd(13)}${source}`,
      ),
    ),
    ...section(
      'Signals',
      Object.entries(call.facts.signals).map(([name, value]) => `${name.padEnd(20)}${value}`),
    ),
    ...section(
      'Anchors',
      anchors.map(
        ({ path, value, origin, first_seen_in: from }) =>
          `${path}: ${JSON.stringify(value)}  ${origin}${from ? `, from ${from}` : ''}`,
      ),
    ),
    ...section(
      'Rules that matched',
      matched.map(({ id, verdict = '' }) => `${verdict.padEnd(9)}${id}`),
    ),
    ...section('Narrowed arguments', narrowed ? [writeJson(narrowed)] : []),
  ]
  return { tool: call.tool, ...decided, matched, anchors, kept: call.kept, narrowed, lines }
}

export function explain(tool: string, argsText: string, options: ExplainOptions): string {
  const { lines, ...data } = explanation(tool, argsText, options)
  return options.json ? writeJson(data, 2) : lines.join('\n')
}
