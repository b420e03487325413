import * as z from 'zod'
import { MAX_ARGS_BYTES } from '../../core/limits.ts'
import { validate } from '../../core/validate.ts'
import { type OpenAnswer, openBodySchema } from '../../core/wire/heron.ts'
import { sessionId } from '../../core/wire/requests.ts'
import { sessionLocator } from '../../gate/locator.ts'
import { readText } from '../body.ts'
import { reachSession } from '../reach.ts'
import { type HeronVisit, parseBody } from './visit.ts'

const closeParams = z.object({ external_id: sessionId })

/** The session's id makes a second opening a replay, so the idempotency key adds nothing. */
export async function openSession(visit: HeronVisit): Promise<OpenAnswer> {
  const body = parseBody(openBodySchema, await readText(visit.request, MAX_ARGS_BYTES))
  const { external_id: id, agent, principal, original_request, task, grant } = body
  const { gate, actor, session } = reachSession(visit, { id, agent: agent.external_id, principal })
  const request = { hash: original_request.hash, tokens: original_request.anchors }
  const { head } = await gate.open(actor, { ...session, request, task, grant })
  return { session_id: `ses_${sessionLocator(visit.tenant, id)}`, head_hash: head }
}

export async function closeSession(visit: HeronVisit, id: string | undefined): Promise<{ ok: true }> {
  const { gate, actor } = reachSession(visit, { id: validate(closeParams, { external_id: id }).external_id })
  // A run often ends because a call was held, and a later one brings the answer.
  await gate.close(actor, { keepsHolds: true })
  return { ok: true }
}
