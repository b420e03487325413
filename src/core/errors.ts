/** Each type of error, and the HTTP status that it answers with. */
export const ERROR_STATUS = {
  invalid_request: 400,
  authentication: 401,
  permission: 403,
  not_found: 404,
  method_not_allowed: 405,
  conflict: 409,
  precondition_failed: 412,
  too_large: 413,
  unsupported_media_type: 415,
  unprocessable: 422,
  rate_limit: 429,
  internal: 500,
  unavailable: 503,
} as const

export type ErrorType = keyof typeof ERROR_STATUS

/** One fault among several, as in a tenant file that is refused whole. */
export interface Fault {
  path: string
  message: string
}

export interface ErrorExtras {
  /** The field, header or path at fault. */
  param?: string
  faults?: Fault[]
  retryAfterSeconds?: number
  /** The OAuth scopes that a token lacks, separated by spaces. */
  scope?: string
}

/**
 * A refusal to take a request. `type` and `code` are public and stable; the message may change.
 *
 * @example
 * ```ts
 * await verifyBundle(bundle, { keys }).catch((error) => {
 *   if (error instanceof EgretError) console.error(error.code, error.message)
 * })
 * ```
 */
export class EgretError extends Error {
  override readonly name: string = 'EgretError'
  readonly type: ErrorType
  readonly code: string
  readonly extras: ErrorExtras

  constructor(type: ErrorType, code: string, message: string, extras: ErrorExtras = {}) {
    super(message)
    this.type = type
    this.code = code
    this.extras = extras
  }
}

/** Writes a path as people read it: `policy.rules[2].match`, `catalogue["crm.get"].op`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path.reduce<string>((text, step) => {
    if (typeof step === 'number') return `${text}[${step}]`
    const key = String(step)
    if (!/^[\w-]+$/.test(key)) return `${text}[${JSON.stringify(key)}]`
    return text === '' ? key : `${text}.${key}`
  }, '')
}
