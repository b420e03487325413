import { EgretError } from '../../core/errors.ts'
import { MAX_ARGS_BYTES } from '../../core/limits.ts'
import { type ExecutionBody, executionBodySchema, statementText } from '../../core/wire/heron.ts'
import { readText } from '../body.ts'
import { reachAction } from '../reach.ts'
import { type HeronVisit, idBeside, isSignedBy, parseBody } from './visit.ts'

/** A statement with a bad signature is recorded too: refusing it would hide that the vendor's signing is broken. */
export async function fileExecution(visit: HeronVisit): Promise<{ ok: true; signature_valid: boolean }> {
  const text = await readText(visit.request, MAX_ARGS_BYTES)
  const statement = parseBody(executionBodySchema, text)
  const { action_id, decision_id, outcome, result_hash, error_code, executed_at, signature } = statement
  const { gate, actor, position } = reachAction(visit, action_id)
  if (decision_id !== idBeside(action_id, 'dec')) {
    const message = 'decision_id is not the decision of this action.'
    throw new EgretError('invalid_request', 'decision_mismatch', message, { param: 'decision_id' })
  }
  // The signature covers the error code and the hash as they were sent, which `parseBody` may have mended.
  const sent: Partial<ExecutionBody> = JSON.parse(text)
  const signedText = statementText({
    ...statement,
    error_code: sent.error_code ?? null,
    result_hash: sent.result_hash ?? null,
  })
  const valid = await isSignedBy(visit.caller, signedText, signature)
  const account = { resultHash: result_hash ?? undefined, errorCode: error_code ?? undefined, executedAt: executed_at }
  await gate.report(actor, position, { outcome, ...account, signed: { valid, statement } })
  return { ok: true, signature_valid: valid }
}
