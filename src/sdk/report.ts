// What became of a call, reduced to data that can wait in a queue.
import { utf8 } from '../core/crypto/bytes.ts'
import { nativeHashCanonical } from '../core/crypto/hash-native.ts'
import type { Outcome } from '../core/evidence/record.ts'
import { snapshot } from './call.ts'
import { messageOf } from './error.ts'
import { scrub } from './scrub.ts'

/**
 * The body of `POST /v1/actions/{id}/result`.
 *
 * @example
 * ```ts
 * const report: Report = { outcome: 'EXECUTED', result: { refunded: true } }
 * await egret.report(actionId, report)
 * ```
 */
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

export async function reportOf({ outcome, result, error, errorCode }: Ending, maxResultBytes: number): Promise<Report> {
  return {
    outcome,
    executed_at: new Date().toISOString(),
    ...(result !== undefined && (await resultOf(result, maxResultBytes))),
    error_code: errorCode ?? (error === undefined ? undefined : 'tool_error'),
    error_message: error === undefined ? undefined : scrub(messageOf(error)),
  }
}

/** `JSON.stringify` escapes only a surrogate that is alone. An escaped backslash is matched so as to be passed over. */
const LONE_SURROGATE = /(\\\\)|\\ud[89a-f]../g

/**
 * The tool has run, so no result may cost it its report. What the gateway would refuse is mended where it can be,
 * since a digest hides the result's addresses, and whoever wrote the result may want that.
 */
async function resultOf(value: unknown, maxBytes: number): Promise<Pick<Report, 'result' | 'result_hash'>> {
  let text = ''
  try {
    text = JSON.stringify(value, exactly)?.replace(LONE_SURROGATE, (_, backslash) => backslash ?? '\ufffd') ?? ''
    const { result } = snapshot({ result: JSON.parse(text) })
    const fits = text.length * 3 <= maxBytes || utf8(text).length <= maxBytes
    return fits ? { result } : { result_hash: await nativeHashCanonical(result) }
  } catch {
    return { result_hash: await nativeHashCanonical(text) }
  }
}

/** An integer that JSON cannot keep exactly goes as text. */
function exactly(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' || (Number.isInteger(value) && !Number.isSafeInteger(value)) ? `${value}` : value
}
