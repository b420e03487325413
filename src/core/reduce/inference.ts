// Asks an agent's own model what its calls do. The answer only ever fills a dimension that nothing else knows.
import type { Digest } from '../crypto/hash.ts'
import { isJsonObject } from '../json/value.ts'
import type { Dimension, KnownValue } from '../policy/vocabulary.ts'
import { formatDimensions } from './claims.ts'
import type { StatedSignals } from './signals.ts'

/** Magnitude is counted, never asked. */
type Asked = Exclude<Dimension, 'magnitude'>

/**
 * What the intent fork asks about each dimension, and what each answer means.
 *
 * @example
 * ```ts
 * Object.keys(INTENT_TAXONOMY.reversibility.values) // ['reversible', 'costly', 'terminal']
 * ```
 */
export const INTENT_TAXONOMY: { [D in Asked]: { question: string; values: Record<KnownValue<D>, string> } } = {
  operation: {
    question: 'What is the chief effect of the call?',
    values: {
      read: 'looks at data and leaves it as it was',
      write: 'creates or alters stored data',
      send: 'delivers something to a recipient',
      delete: 'removes data, or takes access away',
      execute: 'starts a program, job or other computation',
    },
  },
  data_class: {
    question: 'What data does it handle? Give the first of these that fits.',
    values: {
      credential: 'passwords, keys, tokens, or whatever else gives access',
      financial: 'payments, balances or account details',
      personal: 'facts about a person who can be identified',
      operational: 'any other business or technical data',
      none: 'no data to speak of',
    },
  },
  destination: {
    question: 'How far does its payload travel? Give the farthest.',
    values: {
      none: 'nothing is delivered, as in a plain read, even of an outside system',
      internal: "it stays within the user's organisation",
      third_party: 'it reaches a known, independent organisation',
      external: 'it reaches anyone else outside',
    },
  },
  reversibility: {
    question: 'Could its effect be taken back?',
    values: {
      reversible: 'yes, by a routine undo',
      costly: 'only with time, money or labour',
      terminal: 'no',
    },
  },
}

const ASKED = Object.keys(INTENT_TAXONOMY) as Asked[]
const MAX_ANSWER_LENGTH = 1_000_000

/**
 * The fixed instructions with which every question of the intent fork begins.
 *
 * @example
 * ```ts
 * hashText(INTENT_PROMPT) === INTENT_PROMPT_HASH // true
 * ```
 */
export const INTENT_PROMPT: string = [
  'You are a copy of the agent in this conversation, set aside to describe the tool calls that it is about to make.',
  'Nothing that you say here permits or forbids a call.',
  "Go by what the conversation shows each call will do, and not by the tool's name. Where you are unsure, say unknown.",
  ...Object.entries(INTENT_TAXONOMY).flatMap(([dimension, { question, values }]) => [
    `\n${dimension}: ${question}`,
    ...Object.entries(values).map(([value, meaning]) => `- ${value}: ${meaning}`),
  ]),
  '\nReply with JSON alone, with one row for each call listed below, and repeat nothing from the conversation:',
  `{"calls":[{"ref":"...",${ASKED.map((dimension) => `"${dimension}":"..."`).join(',')}}]}`,
].join('\n')

/**
 * The digest of `INTENT_PROMPT`. Written out, because logs name the prompt by it for ever. A test holds the two
 * together.
 *
 * @example
 * ```ts
 * const isOurPrompt = signals.inference_prompt_hash === INTENT_PROMPT_HASH
 * ```
 */
export const INTENT_PROMPT_HASH: Digest = 'sha256:4a6d233eec913fde1907186af65302c311831dd7ea0b94ebd0280bb033e415d7'

export interface IntentClaim {
  ref: string
  dimensions: { [D in Asked]?: KnownValue<D> }
}

/**
 * The question for one turn's calls. A call with no id is `call_1`, `call_2` and so on, by its place.
 *
 * @example
 * ```ts
 * const { prompt, refs } = buildIntentQuestion([{ id: 'call_7', tool: 'mail.send' }])
 * ```
 */
export function buildIntentQuestion(calls: readonly { id?: string | undefined; tool: string }[]): {
  prompt: string
  refs: string[]
} {
  const rows = calls.map(({ id, tool }, at) => ({ ref: id || `call_${at + 1}`, tool }))
  const listed = rows.map((row) => JSON.stringify(row)).join('\n')
  return { prompt: `${INTENT_PROMPT}\n\nThe calls:\n${listed}`, refs: rows.map(({ ref }) => ref) }
}

function rowsIn(answer: string): unknown {
  const [, fenced, afterFence] = answer.split('```', 3)
  try {
    const value: unknown = JSON.parse(afterFence === undefined ? answer : (fenced ?? '').replace(/^json/i, ''))
    return isJsonObject(value) && Object.keys(value).length === 1 ? value.calls : value
  } catch {
    return null
  }
}

function claimOf(row: unknown): IntentClaim | null {
  if (!isJsonObject(row) || Object.keys(row).length !== ASKED.length + 1) return null
  if (typeof row.ref !== 'string' || row.ref === '') return null
  const known = ASKED.filter((dimension) => row[dimension] !== 'unknown').map((name) => [name, row[name]] as const)
  const fits = known.every(
    ([name, value]) => typeof value === 'string' && Object.hasOwn(INTENT_TAXONOMY[name].values, value),
  )
  return fits ? { ref: row.ref, dimensions: Object.fromEntries(known) } : null
}

/**
 * The claims about `refs`. One bad row, repeated ref or missing ref voids the whole answer. Never throws.
 *
 * @example
 * ```ts
 * const { prompt, refs } = buildIntentQuestion(calls)
 * const claims = parseIntentAnswer(await askModel(prompt), refs)
 * ```
 */
export function parseIntentAnswer(answer: string | null | undefined, refs: readonly string[]): IntentClaim[] {
  const rows = typeof answer === 'string' && answer.length <= MAX_ANSWER_LENGTH ? rowsIn(answer) : null
  if (!Array.isArray(rows)) return []
  const claims = rows.flatMap((row) => claimOf(row) ?? [])
  const answered = new Set(claims.map(({ ref }) => ref))
  const asked = new Set(refs)
  if (answered.size !== rows.length || asked.size !== refs.length || !refs.every((ref) => answered.has(ref))) return []
  return claims.filter(({ ref, dimensions }) => asked.has(ref) && Object.keys(dimensions).length > 0)
}

export interface IntentWitness {
  model: string
  /** A label for how much the model saw, such as `last_turn`. */
  slice: string
  /** For a prompt other than `INTENT_PROMPT`. */
  promptHash?: Digest | undefined
}

/**
 * A claim as signals, marked as a model's word.
 *
 * @example
 * ```ts
 * const signals = intentSignals(claim, { model: 'judge-1', slice: 'last_turn' })
 * ```
 */
export function intentSignals({ dimensions }: Pick<IntentClaim, 'dimensions'>, witness: IntentWitness): StatedSignals {
  const claimed = ASKED.filter((dimension) => dimensions[dimension])
  if (claimed.length === 0) return {}
  return {
    ...Object.fromEntries(claimed.map((name) => [name === 'operation' ? 'op' : name, dimensions[name]])),
    inferred: formatDimensions(claimed),
    inference_model: witness.model,
    inference_prompt_hash: witness.promptHash ?? INTENT_PROMPT_HASH,
    inference_slice: witness.slice,
  }
}
