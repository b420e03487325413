// What a line must hold before the checks read it. A schema library would double the verifier's size.
// Members that are not named here are allowed: a hash or a signature covers them.
import { DIGEST } from '../crypto/hash.ts'
import type { BundleLine } from '../evidence/bundle.ts'
import { type Entry, FINAL_STATUSES, OUTCOMES, READ_BACK_VERDICTS } from '../evidence/record.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { EFFECTS, VERDICTS } from '../policy/vocabulary.ts'

type Test = (value: unknown) => boolean
export type Shape = Record<string, Test>

export const text: Test = (value) => typeof value === 'string'
export const count: Test = (value) => Number.isSafeInteger(value) && (value as number) >= 0
export const time: Test = (value) => typeof value === 'string' && !Number.isNaN(Date.parse(value))
export const digest: Test = (value) => typeof value === 'string' && DIGEST.test(value)
const flag: Test = (value) => typeof value === 'boolean'
const texts: Test = (value) => Array.isArray(value) && value.every(text)
const treeHashes: Test = (value) =>
  texts(value) && (value as string[]).every((hash) => /^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/.test(hash))

export function optional(test: Test): Test {
  return (value) => value === undefined || test(value)
}

function oneOf(values: readonly unknown[]): Test {
  return (value) => values.includes(value)
}

function shaped(shape: Shape): Test {
  return (value) => isJsonObject(value) && misfit(value, shape) === undefined
}

/** The first member that does not fit. */
export function misfit(value: JsonObject, shape: Shape): string | undefined {
  for (const name in shape) if (!shape[name]?.(value[name])) return name
  return undefined
}

/** The shape that a table has for a name that a file gave. */
export function shapeFor(table: Record<string, Shape>, name: unknown): Shape | undefined {
  return typeof name === 'string' && Object.hasOwn(table, name) ? table[name] : undefined
}

const documentLine: Shape = { type: text, hash: text, document: isJsonObject }

const witnessed = shaped({ checkpoint: text, proof: treeHashes })
const MAX_WITNESSED = 256

export const LINES: Record<BundleLine['type'], Shape> = {
  header: {
    tenant: text,
    exported_at: time,
    checkpoint: text,
    details: flag,
    consistency: optional(shaped({ from: count, proof: treeHashes })),
    witnessed: optional((value) => Array.isArray(value) && value.length <= MAX_WITNESSED && value.every(witnessed)),
  },
  policy: documentLine,
  catalogue: documentLine,
  record: {
    type: text,
    index: count,
    body: isJsonObject,
    hash: digest,
    detail: optional(isJsonObject),
    proof: optional(treeHashes),
  },
  end: { type: text, kid: text, signature: text },
}

export const SCOPES: Record<string, Shape> = {
  full: {},
  range: { from: count, to: count, before: treeHashes, after: treeHashes },
  session: { chain: text },
}

export const PLACEMENT: Shape = {
  chain: text,
  position: count,
  prev: (value) => value === null || digest(value),
  at: time,
}

const action = text
const verdict = oneOf(VERDICTS)
const effect = oneOf(EFFECTS)
const outcome = oneOf(OUTCOMES)
const dimension = shaped({ value: text })
const rememberedUses: Test = (value) => Array.isArray(value) && value.every(shaped({ rule: text, approval: text }))
const scalars: Test = (value) => isJsonObject(value) && Object.values(value).every((one) => typeof one !== 'object')

export const ENTRIES: Record<Entry['type'], Shape> = {
  open: { agent: text, stated: texts, idle_reset_ms: optional(count) },
  request: {},
  reset: { idle_ms: count },
  decision: {
    action,
    engine: count,
    policy: text,
    catalogue: text,
    inputs: shaped({
      tool: text,
      agent: text,
      signals: isJsonObject,
      context: isJsonObject,
      window: optional(shaped({ id: text, kind: text })),
    }),
    classification: shaped({ operation: dimension, data_class: dimension }),
    verdict,
    effect,
    claimed_prev_hash: optional(text),
    candidate: optional(shaped({ policy: text, catalogue: text, inputs: optional(isJsonObject) })),
    monitor: optional(shaped({ inputs: optional(isJsonObject) })),
  },
  hold: { action, quorum: count, expires_at: time },
  answer: { action, decision: oneOf(['approve', 'decline']) },
  release: {
    action,
    deadline: time,
    approval: optional(text),
    remembered: optional(rememberedUses),
    authority: optional(shaped({ verdict, effect })),
  },
  outcome: { action, status: oneOf(FINAL_STATUSES), outcome, source: oneOf(['gateway', 'caller', 'silence']) },
  amendment: { action, outcome, read_back: optional(shaped({ verdict: oneOf(READ_BACK_VERDICTS) })) },
  close: {},
  admin: { event: text, data: scalars },
}
