// What became of a call, reduced to data that can wait in a queue.
import { utf8 } from '../core/crypto/bytes.ts'
import { hashCanonical } from '../core/crypto/hash.ts'
import type { Outcome } from '../core/evidence/record.ts'
import { parseJson } from '../core/json/parse.ts'
import { MAX_ARGS_DEPTH } from '../core/limits.ts'
import { messageOf } from './error.ts'
import { scrub } from './scrub.ts'

/** The body of `POST /v1/actions/{id}/result`. */
export interface Report {
  outcome: Outcome
  result?: unknown
  result_hash?: string
  error_code?: string
  error_message?: string
  executed_at?: string
}

export interface Ending {
  outcome: Outcome
  result?: unknown
  /** Its message is sent, scrubbed of secrets. */
  error?: unknown
  errorCode?: string
}

export function reportOf({ outcome, result, error, errorCode }: Ending, maxResultBytes: number): Report {
  return {
    outcome,
    executed_at: new Date().toISOString(),
    ...(result !== undefined && resultOf(result, maxResultBytes)),
    error_code: errorCode ?? (error === undefined ? undefined : 'tool_error'),
    error_message: error === undefined ? undefined : scrub(messageOf(error)),
  }
}

/** The tool has run, so no result may cost it its report: what the gateway would refuse goes as a digest. */
function resultOf(value: unknown, maxBytes: number): Pick<Report, 'result' | 'result_hash'> {
  let text = ''
  try {
    text = JSON.stringify(value, asJson) ?? ''
    const result = parseJson(text, 2 * MAX_ARGS_DEPTH)
    const fits = text.length * 3 <= maxBytes || utf8(text).length <= maxBytes
    return fits ? { result } : { result_hash: hashCanonical(result) }
  } catch {
    return { result_hash: hashCanonical(text) }
  }
}

function asJson(_key: string, value: unknown): unknown {
  return typeof value === 'string' || typeof value === 'bigint' ? String(value).toWellFormed() : value
}
