// What a request to the door may hold.
import * as z from 'zod'
import { digest } from '../../core/config/fields.ts'
import { utf8 } from '../../core/crypto/bytes.ts'
import { hashCanonical } from '../../core/crypto/hash.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { isoTime, MINUTE } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { parseJson } from '../../core/json/parse.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { validate } from '../../core/validate.ts'
import { cutAt } from '../../core/wire/common.ts'
import { waitSeconds } from '../../core/wire/requests.ts'
import { ERROR_CODE, REF, TOOL } from '../../deedglass/grammar.ts'
import { ON_BEHALF_OF_HEADER, type Refs, SESSION_HEADER } from '../../deedglass/intent.ts'
import { readText } from '../body.ts'
import { readReport } from '../report-body.ts'

/** How far a caller's clock may be from ours. */
export const REPORT_SKEW_MS: number = MINUTE
const MAX_VALUE_BYTES = 256 * 1024
const MAX_BODY_BYTES = 4 * MAX_VALUE_BYTES
const MAX_ARGS_DEPTH = 32

const fitsSize = (value: unknown): boolean => utf8(canonicalize(value)).length <= MAX_VALUE_BYTES
const TOO_LARGE = `must be at most ${MAX_VALUE_BYTES} bytes`
const label = z.string().max(256)
/** Any RFC 3339 time is taken, and kept in the one form that a deed allows. */
const time = z.iso.datetime({ offset: true, abort: true }).transform((text) => isoTime(Date.parse(text)))

const submitSchema = z
  .strictObject({
    tool: z.string().regex(TOOL, 'must be a connector of 2 to 32 lower-case letters, digits and -, a dot, and a name'),
    args: z.custom<JsonObject>(isJsonObject, 'must be an object').refine(fitsSize, TOO_LARGE).default({}),
    mode: z.enum(['gateway', 'proxy']).default('gateway'),
    wait: waitSeconds.default(10),
    connector_type: label.min(1).optional(),
    tool_digest: digest.nullish(),
    context: z
      .strictObject({
        client: z.strictObject({ name: label.optional(), version: label.optional() }).optional(),
        transport: label.optional(),
        call_id: z
          .string()
          .regex(/^[!-~]{1,128}$/, 'must be 1 to 128 visible ASCII characters')
          .optional(),
      })
      .optional(),
  })
  .refine(({ mode, connector_type }) => mode === 'proxy' || connector_type === undefined, {
    path: ['connector_type'],
    error: 'is only for mode "proxy"',
  })

const reportSchema = z.strictObject({
  status: z.enum(['succeeded', 'failed', 'unknown']),
  started_at: time,
  finished_at: time,
  result: z.unknown().optional(),
  result_digest: digest.nullish(),
  error_code: z.string().regex(ERROR_CODE).nullish(),
  error_message: cutAt(4096).nullish(),
})

export type SubmitBody = z.output<typeof submitSchema>
export type ReportBody = z.output<typeof reportSchema>

export function invalid(param: string, cause: string): EgretError {
  return new EgretError('invalid_request', 'invalid_field', `${param} ${cause}.`, { param })
}

function checkIsJson({ headers }: Request): void {
  if (!/^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '')) {
    const message = 'Send the body as application/json.'
    throw new EgretError('unsupported_media_type', 'unsupported_media_type', message, { param: 'Content-Type' })
  }
}

export async function readBody(request: Request): Promise<string> {
  checkIsJson(request)
  return readText(request, MAX_BODY_BYTES)
}

export async function readReportBody(request: Request, hasRoom: boolean): Promise<unknown> {
  checkIsJson(request)
  return readReport(request, { digestMember: 'result_digest', hasRoom })
}

export function parseSubmit(text: string): SubmitBody {
  return validate(submitSchema, parseJson(text, MAX_ARGS_DEPTH + 1))
}

export function parseReport(body: unknown, now: number): ReportBody {
  const report = validate(reportSchema, body)
  const { status, result, result_digest, started_at, finished_at } = report
  if (status === 'succeeded' && result === undefined && !result_digest) {
    throw invalid('result', 'or result_digest is required where the call succeeded')
  }
  // The SDK sends null for a function that returned it. Beside a digest, null may only mean that there is no result.
  const isStated = result !== undefined && !(result === null && result_digest)
  if (isStated && result_digest && result_digest !== hashCanonical(result)) {
    throw invalid('result_digest', 'is not the digest of result')
  }
  if (Date.parse(finished_at) < Date.parse(started_at)) throw invalid('finished_at', 'is before started_at')
  if (Date.parse(finished_at) > now + REPORT_SKEW_MS) throw invalid('finished_at', 'is over 60 seconds in the future')
  return isStated ? report : { ...report, result: undefined }
}

export function idempotencyKeyOf({ headers }: Request): string | undefined {
  const key = headers.get('idempotency-key')
  if (key === null || /^[ -~]{1,255}$/.test(key)) return key ?? undefined
  const message = 'Idempotency-Key must be 1 to 255 printable ASCII characters.'
  throw new EgretError('invalid_request', 'invalid_idempotency_key', message, { param: 'Idempotency-Key' })
}

export function refsOf({ headers }: Request): Refs {
  const ref = (param: string): string | undefined => {
    const value = headers.get(param)
    if (value === null || REF.test(value)) return value ?? undefined
    const message = `${param} must be 1 to 256 letters, digits and . _ ~ : @ / + = -.`
    throw new EgretError('unprocessable', 'invalid_field', message, { param })
  }
  return { on_behalf_of: ref(ON_BEHALF_OF_HEADER), session: ref(SESSION_HEADER) }
}
