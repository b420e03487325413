// Running a released call on its upstream, and recording what came of it.
import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { scanResult } from '../core/reduce/origin.ts'
import type { Action, Ending } from './action.ts'
import { sessionSecrets } from './opening.ts'
import type { Session } from './session.ts'
import type { Step } from './step.ts'
import type { SessionRef, Submission } from './submission.ts'
import type { Tenant } from './tenant.ts'
import type { UpstreamAnswer, UpstreamUser } from './upstream.ts'

export const MAY_HAVE_RUN =
  'The call may or may not have taken effect, and will not be sent again. Check before repeating it.'

/** `unopened` stands in for a session whose first call this is. */
export function upstreamUser(session: Session, tenant: Tenant, unopened: SessionRef = {}): UpstreamUser {
  const { info } = session
  const principal = info?.personal ? info.personal.principal : unopened.principal
  const owner = tenant.mac(`owner|${JSON.stringify([info?.agent ?? unopened.agent, principal?.ref])}`).slice(0, 32)
  return { owner, secrets: sessionSecrets(session, tenant) }
}

/** The release is committed. A crash from here until the outcome commits leaves the call `unknown`. */
export async function run(
  session: Session,
  tenant: Tenant,
  released: Action,
  { call, channel }: Pick<Submission, 'call' | 'channel'>,
): Promise<void> {
  const request = { ...upstreamUser(session, tenant), action: released.id, tool: call.tool, args: call.args, channel }
  const answer = await session.ports.upstreams.call(tenant, request).catch((error: unknown): UpstreamAnswer => {
    session.ports.onError(error)
    return { kind: 'unknown', code: 'gateway_error', message: 'The gateway failed while the call was under way.' }
  })
  const action = session.action(released.position) ?? released
  session.change(tenant, action, (step) => {
    const result = 'result' in answer ? answer.result : undefined
    const failure = answer.kind === 'executed' ? undefined : answer
    const account = { resultHash: keepResult(tenant, step, result, failure?.message), errorCode: failure?.code }
    const ending = endingOf(answer)
    if (action.phase.name === 'ended') step.amend({ outcome: ending.outcome }, account)
    else step.end(ending, { source: 'gateway' }, account)
  })
}

/** Keeps a result for replay and lets the session learn its anchors. Returns its digest. */
export function keepResult(tenant: Tenant, step: Step, result: unknown, errorMessage?: string): Digest | undefined {
  const { tool, classification, personal } = step.action
  if (result === undefined && errorMessage === undefined) return undefined
  step.payload = { result, errorMessage }
  // An error's text reaches the model too, so its anchors count as a result's.
  const call = { tool, operation: classification.operation.value, anchors: personal?.anchors }
  step.seenAnchors = scanResult(tenant.reducer, result ?? errorMessage, call)
  if (result === undefined) return undefined
  try {
    return hashCanonical(result)
  } catch {
    // The tool has run, so a result with no RFC 8785 form (a lone surrogate) must not cost it its outcome.
    return hashCanonical(JSON.stringify(result))
  }
}

function endingOf(answer: UpstreamAnswer): Omit<Ending, 'name' | 'at' | 'source'> {
  switch (answer.kind) {
    case 'executed':
      return { status: 'executed', outcome: 'EXECUTED' }
    case 'failed':
      return { status: 'failed', outcome: 'FAILED' }
    case 'unknown':
      return { status: 'unknown', outcome: 'ABANDONED', reason: MAY_HAVE_RUN }
    case 'unsent':
      return {
        status: 'failed',
        outcome: 'FAILED',
        refusal: { by: 'gateway', code: 'upstream_unavailable' },
        reason: 'The call could not be sent to the tool, so it did not run. It is safe to make a new call.',
      }
  }
}
