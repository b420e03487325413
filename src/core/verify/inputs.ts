// The files that an auditor holds apart from the bundle, as text or already parsed. A wrong file is misuse, and throws.
import { EgretError } from '../errors.ts'
import { readBundle } from '../evidence/bundle-reader.ts'
import { type Checkpoint, parseCheckpoint } from '../evidence/checkpoint.ts'
import type { KeySet } from '../evidence/keys.ts'
import type { Receipt } from '../evidence/receipt.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { count, digest, misfit, optional, type Shape, text, time } from './shape.ts'

export type KeysInput = string | KeySet
/** Receipts, or action answers that hold them. Text may have several, as a list or one after another. */
export type ReceiptInput = string | Receipt | { receipt: Receipt }

const MAX_KEYS = 1000
const KEY: Shape = { kid: text, x: text, retired_at: optional(time), revoked_at: optional(time) }
const RECEIPT: Shape = {
  v: count,
  kid: text,
  tenant: text,
  locator: text,
  position: count,
  head: digest,
  signature: text,
}

export function misuse(param: string, message: string): never {
  throw new EgretError('invalid_request', `invalid_${param}`, message, { param })
}

async function valuesOf(input: unknown, param: string): Promise<unknown[]> {
  if (typeof input !== 'string') return [input]
  const values: unknown[] = []
  try {
    for await (const { value } of readBundle(input)) values.push(value)
  } catch (error) {
    misuse(param, (error as Error).message)
  }
  return values
}

export async function readKeys(input: KeysInput): Promise<KeySet> {
  const [set, ...more] = await valuesOf(input, 'keys')
  if (!isJsonObject(set) || !Array.isArray(set.keys) || set.keys.length > MAX_KEYS || more.length > 0) {
    misuse('keys', `Expected one JWKS: an object with a list of up to ${MAX_KEYS} "keys".`)
  }
  const keys = set.keys.filter((key) => key?.crv === 'Ed25519')
  for (const key of keys) {
    const field = misfit(key, KEY)
    if (field) misuse('keys', `A key's "${field}" is missing or malformed.`)
  }
  return { ...set, keys } as KeySet
}

export interface GivenReceipt {
  receipt: Receipt
  /** When the record that it signs was written. A receipt has no time, but an answer that holds one has. */
  at: number | undefined
}

/** A receipt names its action's newest record, so that is as old as the answer's latest time. */
function timeOfAnswer({ created_at, released_at, ended_at, amendments, approval }: JsonObject): number | undefined {
  const later = [amendments, isJsonObject(approval) && approval.votes].flat().map((one) => isJsonObject(one) && one.at)
  const times = [created_at, released_at, ended_at, ...later].filter(time).map((at) => Date.parse(at as string))
  return times.length > 0 ? times.reduce((a, b) => Math.max(a, b)) : undefined
}

export async function readReceipts(input: ReceiptInput): Promise<GivenReceipt[]> {
  const values = (await valuesOf(input, 'receipt')).flat()
  return (values.length > 0 ? values : [null]).map((value) => {
    const receipt = isJsonObject(value) ? (value.receipt ?? value) : null
    const field = misfit(isJsonObject(receipt) ? receipt : {}, RECEIPT)
    return field
      ? misuse('receipt', `Expected a receipt, but "${field}" is missing or malformed.`)
      : { receipt: receipt as Receipt, at: timeOfAnswer(value as JsonObject) }
  })
}

/** Undoes what editors do to a note's line ends and blank lines. */
export function readCheckpoint(input: string): Checkpoint {
  const note = linesOf(input).join('\n').replace('\n— ', '\n\n— ')
  return (
    parseCheckpoint(`${note}\n`) ??
    misuse('checkpoint', 'Expected a checkpoint in UTF-8: an origin, a size, a root and a signature, each on its line.')
  )
}

export function linesOf(input: string): string[] {
  return input.split(/[\r\n]/).flatMap((line) => line.trim() || [])
}
