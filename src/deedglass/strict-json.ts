// The format's strict JSON: no BOM, no repeated name, no number but plain digits, at most 16 levels.
import { utf8 } from '../core/crypto/bytes.ts'
import { parseJson } from '../core/json/parse.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { fail } from './failure.ts'

/** Bytes or text as they were stored, or an object that has been parsed already. */
export type JsonInput = Uint8Array | string | object

const MAX_DEPTH = 16
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g
const SIGN_FRACTION_OR_EXPONENT = /[-.]|\d[eE]/

const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

export function readStrict(input: JsonInput, maxBytes: number): { text: string; value: JsonObject } {
  const text = textOf(input, maxBytes)
  if (text.startsWith('\uFEFF')) fail('malformed', 'It starts with a byte order mark, which the format forbids.')
  let value: unknown
  try {
    value = parseJson(text, MAX_DEPTH)
  } catch (error) {
    fail('malformed', (error as Error).message)
  }
  if (SIGN_FRACTION_OR_EXPONENT.test(text.replace(STRING, ''))) {
    fail('malformed', 'It holds a number with a sign, a fraction or an exponent.')
  }
  return isJsonObject(value) ? { text, value } : fail('malformed', 'It is not a JSON object.')
}

function textOf(input: JsonInput, maxBytes: number): string {
  const given = typeof input === 'string' || input instanceof Uint8Array ? input : JSON.stringify(input)
  if (given.length > maxBytes || (typeof given === 'string' && utf8(given).length > maxBytes)) {
    fail('malformed', `It is over ${maxBytes} bytes.`)
  }
  try {
    return typeof given === 'string' ? given : decoder.decode(given)
  } catch {
    return fail('malformed', 'It is not UTF-8 text.')
  }
}
