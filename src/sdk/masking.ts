// What the model may see of a call whose results the tenant masks. Nothing is handed on that the gateway has not seen.
import type { ActionView } from '../core/wire/action.ts'
import { EgretError, messageOf } from './error.ts'

const WITHHELD = 'The call ran, but what it gave back could not be checked for sensitive data, so it is withheld.'

/** `answer` is the gateway's answer to the report of `value`. */
export function maskedResult(value: unknown, action: ActionView, answer: ActionView | undefined): unknown {
  if (value === undefined) return value
  if (answer?.result === undefined) throw new EgretError('unavailable', 'result_withheld', WITHHELD, { action })
  return answer.redacted ? answer.result : value
}

/** The tool's own error, unless its message is not what the gateway answered with. */
export function maskedError(error: unknown, answer: ActionView | undefined): unknown {
  const message = answer?.failure?.message ?? WITHHELD
  return message === messageOf(error) ? error : new Error(message)
}
