import type { ErrorType } from '../core/errors.ts'
import type { ActionView } from '../core/wire/action.ts'

const BRAND: symbol = Symbol.for('egret.error')

type Details = Pick<EgretError, 'status' | 'requestId' | 'param' | 'retryAfterSeconds' | 'action' | 'cause'>

/**
 * All that the SDK throws. `type` and `code` are stable, and `instanceof` holds across copies of the package.
 *
 * @example
 * ```ts
 * try {
 *   await egret.cancel(actionId)
 * } catch (error) {
 *   if (!(error instanceof EgretError && error.code === 'not_pending')) throw error
 * }
 * ```
 */
export class EgretError extends Error {
  override readonly name: string = 'EgretError'
  declare readonly type: ErrorType
  declare readonly code: string
  /** The HTTP status, where the gateway answered. */
  declare readonly status?: number
  declare readonly requestId?: string
  /** The field or option at fault. */
  declare readonly param?: string
  declare readonly retryAfterSeconds?: number
  /** The action, where the call was decided. */
  declare readonly action?: ActionView

  constructor(type: ErrorType, code: string, message: string, details: Details = {}) {
    super(message)
    Object.assign(this, { type, code }, details)
    Object.defineProperty(this, BRAND, { value: true })
  }

  static override [Symbol.hasInstance](value: unknown): value is EgretError {
    return BRAND in Object(value)
  }
}

export function invalid(code: string, param: string, fault: string): EgretError {
  return new EgretError('invalid_request', code, `${param} ${fault}.`, { param })
}

/** Whatever else is thrown on the way to the gateway comes from the caller's own hooks or values. */
export function asEgretError(error: unknown): EgretError {
  if (error instanceof EgretError) return error
  return new EgretError('invalid_request', 'client_error', messageOf(error), { cause: error })
}

export function messageOf(error: unknown): string {
  const message = (error as Partial<Error> | undefined)?.message ?? error
  return typeof message === 'string' ? message : 'An error with no message.'
}

/** Calls a hook whose failure, now or later, must change nothing. */
export async function notify(hook: () => unknown, onFailure?: (error: unknown) => void): Promise<void> {
  try {
    await hook()
  } catch (error) {
    onFailure?.(error)
  }
}
