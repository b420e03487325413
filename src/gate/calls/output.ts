// Reads what tools give back. Any of it may reach the model, so the session learns the anchors in all of it.

import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import { type SeenAnchors, scanResult } from '../../core/reduce/origin.ts'
import { rootNode, walk } from '../../core/reduce/walk.ts'
import type { Action, Ending } from '../action/action.ts'
import { MAY_HAVE_RUN } from '../action/denials.ts'
import type { ActionEvent, Output } from '../action/events.ts'
import type { Report } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import type { UpstreamAnswer } from '../upstream.ts'
import { maskOutput } from './masking.ts'

const ENDINGS: Record<UpstreamAnswer['kind'], Ending> = {
  executed: { status: 'executed', outcome: 'EXECUTED' },
  failed: { status: 'failed', outcome: 'FAILED' },
  unknown: { status: 'unknown', outcome: 'ABANDONED', reason: MAY_HAVE_RUN },
  unsent: {
    status: 'failed',
    outcome: 'FAILED',
    refusal: { by: 'gateway', code: 'upstream_unavailable' },
    reason: 'The call could not be sent to the tool, so it did not run. It is safe to make a new call.',
  },
}

export function answeredEvent(tenant: Tenant, action: Action, answer: UpstreamAnswer): ActionEvent {
  const failure = answer.kind === 'executed' ? undefined : answer
  const output = readOutput(tenant, action, 'result' in answer ? answer.result : undefined, failure?.message)
  if (answer.headers) {
    output.payload = { ...output.payload, responseHeaders: answer.headers }
    output.seen = [...(output.seen ?? []), scanMessage(tenant, action, answer.headers)]
  }
  return {
    type: 'answered',
    ending: ENDINGS[answer.kind],
    output: masked(tenant, action, { ...output, errorCode: failure?.code }),
  }
}

export function reportEvent(tenant: Tenant, action: Action, report: Report): ActionEvent {
  const { resultHash = report.resultHash, ...output } = readOutput(tenant, action, report.result, report.errorMessage)
  if (report.resultHash && resultHash !== report.resultHash) {
    const message = 'result_hash is not the digest of result.'
    throw new EgretError('invalid_request', 'result_hash_mismatch', message, { param: 'result_hash' })
  }
  const detail = { statement: report.signed?.statement, executed_at: report.executedAt }
  const shown = masked(tenant, action, { ...output, resultHash, errorCode: report.errorCode, detail })
  return { type: 'report', report, output: { ...shown, resultHash: report.resultHash ?? shown.resultHash } }
}

/** The anchors in a message that is not a call's result. It vouches for none of them, whatever its shape. */
export function scanMessage(tenant: Tenant, action: Action, message: unknown): SeenAnchors {
  const texts: string[] = []
  walk(rootNode(message), ({ value }) => {
    if (typeof value === 'string') texts.push(value)
    return true
  })
  return scan(tenant, action, { text: texts.join('\n') })
}

function readOutput(tenant: Tenant, action: Action, result: unknown, errorMessage: string | undefined): Output {
  if (result === undefined && errorMessage === undefined) return {}
  const seen = [
    ...(errorMessage === undefined ? [] : [scanMessage(tenant, action, errorMessage)]),
    ...(result === undefined ? [] : [scan(tenant, action, result)]),
  ]
  return { payload: { result, errorMessage }, seen, resultHash: result === undefined ? undefined : digestOf(result) }
}

/** The hash becomes the masked result's, since the original's would confirm a guess at what was masked. */
function masked(tenant: Tenant, action: Action, output: Output): Output {
  const shown = maskOutput(tenant, action, output)
  const result = shown.payload?.result
  return result === output.payload?.result ? shown : { ...shown, resultHash: digestOf(result) }
}

function scan({ reducer }: Tenant, { tool, position, classification, personal }: Action, value: unknown): SeenAnchors {
  const call = { tool, operation: classification.operation.value, anchors: personal?.anchors }
  return { ...scanResult(reducer, value, call), position }
}

function digestOf(result: unknown): Digest {
  try {
    return hashCanonical(result)
  } catch {
    // The tool has run, so a result with no RFC 8785 form (a lone surrogate) must not cost it its outcome.
    return hashCanonical(JSON.stringify(result))
  }
}
