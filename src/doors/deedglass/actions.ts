// Reading, cancelling and reporting on an action.

import * as z from 'zod'
import { SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { Outcome } from '../../core/evidence/record.ts'
import { randomId } from '../../core/ids.ts'
import { within } from '../../core/timeout.ts'
import { validate } from '../../core/validate.ts'
import { waitSeconds } from '../../core/wire/requests.ts'
import { type Note, noteOf } from '../../deedglass/sections.ts'
import type { Shown } from '../../gate/calls/show.ts'
import { NO_WAIT, type WaitLimits } from '../../gate/submission.ts'
import { agentOf } from '../../objects/agent.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { reachAction } from '../reach.ts'
import { idempotencyKeyOf, invalid, parseReport, REPORT_SKEW_MS, type ReportBody, readReportBody } from './requests.ts'
import { doorClaim, keyedRequest } from './submit.ts'
import { checkNotStopped, type DeedglassVisit } from './wire.ts'

/** Each look reads this isolate's lease, not storage. */
const STOP_CHECK_MS = 250

const OUTCOMES: Record<ReportBody['status'], Outcome> = {
  succeeded: 'EXECUTED',
  failed: 'FAILED',
  unknown: 'ABANDONED',
}

const pollQuery = z.object({ wait: z.coerce.number().pipe(waitSeconds).default(0) })

/** An approved proxy call is released when its agent next looks, which is when its time to report begins. */
async function look(visit: DeedglassVisit, id: string, waitLimits: WaitLimits): Promise<Shown & { isNews?: boolean }> {
  const { gate, actor, position } = reachAction(visit, id)
  const shown = await gate.get(actor, position, waitLimits)
  const { mode, status } = shown.action
  const isClaimable = status === 'running' || (status === 'approved' && actor.role === 'agent')
  if (mode !== 'caller' || !isClaimable || !noteOf(shown)) return shown
  return { ...(await gate.claim(actor, position, doorClaim(visit.tenant), null)), isNews: status === 'approved' }
}

export async function readAction(visit: DeedglassVisit, id: string, query: unknown): Promise<Shown> {
  const waitMs = validate(pollQuery, query).wait * SECOND
  const first = await look(visit, id, NO_WAIT)
  const { status, mode, ended_at } = first.action
  if (waitMs === 0 || ended_at !== undefined || first.isNews) return first

  const agent = agentOf(visit.env, visit.tenant, visit.caller.name)
  const wait = randomId('wait')
  await agent.openWait(wait)
  // Another poll may take up an approval first, and this one must not then wait out the call.
  const runningMs = mode === 'caller' && status === 'pending_approval' ? 0 : waitMs
  const poll = unlessStopped(visit, look(visit, id, { runningMs, pendingMs: waitMs })).finally(() =>
    agent.closeWait(wait).catch(() => undefined),
  )
  // A client that hangs up must still give back its place.
  visit.waitUntil(poll.catch(() => undefined))
  return poll
}

async function unlessStopped(visit: DeedglassVisit, poll: Promise<Shown>): Promise<Shown> {
  const { env, waitUntil } = visit
  for (;;) {
    const shown = await within(STOP_CHECK_MS, poll)
    if (shown) return shown
    checkNotStopped({ ...visit, tenant: await tenantById(env, visit.tenant.id, { waitUntil }) })
  }
}

export function cancelAction(visit: DeedglassVisit, id: string): Promise<Shown> {
  return once(visit, id, 'cancel', async ({ action }) => {
    if (action.status !== 'pending_approval') {
      throw new EgretError('conflict', 'not_pending', 'Only an action that is awaiting a decision can be cancelled.')
    }
    const { gate, actor, position } = reachAction(visit, id)
    return gate.cancel(actor, position)
  })
}

export async function reportAction(visit: DeedglassVisit, id: string, hasRoom: boolean): Promise<Shown> {
  const body = await readReportBody(visit.request, hasRoom)
  const { status, started_at, finished_at, result, ...account } = parseReport(body, Date.now())
  const report = {
    outcome: OUTCOMES[status],
    result,
    resultHash: account.result_digest ?? undefined,
    errorCode: account.error_code ?? undefined,
    errorMessage: account.error_message ?? undefined,
    executedAt: finished_at,
  }
  const { gate, actor, position } = reachAction(visit, id)
  return once(visit, id, `result ${JSON.stringify(body)}`, async (before) => {
    const { action } = before
    if (wasSealedUnreported(before)) {
      await gate.report(actor, position, report)
      const message =
        'The deadline had passed, so the deed stays as it was sealed. The log has this report as an amendment.'
      throw new EgretError('conflict', 'not_awaiting_result', message)
    }
    if (action.status !== 'authorized') {
      const message = 'Only a proxy call that is authorized, and has no result yet, can be given one.'
      throw new EgretError('conflict', 'not_awaiting_result', message)
    }
    const authorizedAt = Date.parse(action.released_at ?? '')
    if (Date.parse(started_at) < authorizedAt - REPORT_SKEW_MS) {
      throw invalid('started_at', 'is over 60 seconds before the call was authorized')
    }
    return gate.report(actor, position, {
      ...report,
      mustEnd: true,
      metadata: { reported: { started_at, finished_at } } satisfies Partial<Note>,
    })
  })
}

function wasSealedUnreported(shown: Shown): boolean {
  const { mode, status } = shown.action
  return mode === 'caller' && status === 'unknown' && !noteOf(shown)?.reported
}

/**
 * Ends an action once for each idempotency key. A replay reads the action again, which is sealed by then: a stored
 * answer would be a second copy of its result, out of an erasure's reach.
 */
async function once(
  visit: DeedglassVisit,
  id: string,
  request: string,
  end: (before: Shown) => Promise<Shown>,
): Promise<Shown> {
  const key = idempotencyKeyOf(visit.request)
  if (key === undefined) return end(await look(visit, id, NO_WAIT))
  const agent = agentOf(visit.env, visit.tenant, visit.caller.name)
  const keyed = keyedRequest(visit.tenant, 'post', key, JSON.stringify([id, request]))
  if (await agent.begin(keyed)) return { ...(await look(visit, id, NO_WAIT)), replayed: true }
  let ended: Shown | undefined
  try {
    ended = await end(await look(visit, id, NO_WAIT))
    return ended
  } finally {
    await agent.finish(keyed, ended !== undefined)
  }
}
