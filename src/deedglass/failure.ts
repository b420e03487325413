import { EgretError } from '../core/errors.ts'

/**
 * The format's own codes.
 *
 * @example
 * ```ts
 * const code: DeedCode | undefined = report.valid ? undefined : report.code
 * ```
 */
export type DeedCode =
  | 'malformed'
  | 'schema_invalid'
  | 'id_mismatch'
  | 'unsupported_version'
  | 'body_hash_mismatch'
  | 'keys_missing'
  | 'seal_key_rejected'
  | 'seal_key_mismatch'
  | 'seal_key_unknown'
  | 'seal_key_revoked'
  | 'seal_key_not_valid_at'
  | 'seal_invalid'
  | 'seal_missing'
  | 'non_canonical'
  | 'chain_org_mismatch'
  | 'chain_seq_gap'
  | 'chain_genesis_mismatch'
  | 'chain_seq_out_of_order'
  | 'chain_prev_hash_mismatch'
  | 'chain_time_regression'

/**
 * Why a deed or a chain did not pass.
 *
 * @example
 * ```ts
 * if (!report.valid) console.error(report.seq, report.code, report.message)
 * ```
 */
export interface DeedFailure {
  valid: false
  /** The deed may be sound: this verifier cannot tell. */
  undecided: boolean
  code: DeedCode
  /** Null where it could not be read. */
  seq: number | null
  /** The member at fault, for `schema_invalid`. */
  field: string | null
  message: string
}

const UNDECIDED: readonly string[] = ['keys_missing', 'unsupported_version']

export function fail(code: DeedCode, message: string, field?: string): never {
  throw new EgretError('unprocessable', code, message, { param: field })
}

/** What `fail` threw, as a report. */
export function failureOf(thrown: unknown, seq: number | null): DeedFailure {
  if (!(thrown instanceof EgretError)) throw thrown
  const { code, message, extras } = thrown
  const undecided = UNDECIDED.includes(code)
  return { valid: false, undecided, code: code as DeedCode, seq, field: extras.param ?? null, message }
}
