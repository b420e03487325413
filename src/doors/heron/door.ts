// Heron's wire, served under /t/{tenant}/heron. This door translates; every rule is the gate's.
import { Hono } from 'hono'
import { requireRole } from '../../tenancy/caller.ts'
import { admit, admitReport } from '../admit.ts'
import type { Admitted } from '../authenticate.ts'
import { type DoorContext, type DoorEnv, waitUntilOf } from '../context.ts'
import { decideAction } from './actions.ts'
import { publishCatalogue } from './catalogue.ts'
import { fileExecution } from './executions.ts'
import { closeSession, openSession } from './sessions.ts'
import type { HeronVisit } from './visit.ts'

function serve(
  handle: (visit: HeronVisit, c: DoorContext) => Promise<object>,
  letIn: (c: DoorContext) => Promise<Admitted> = admit,
): (c: DoorContext) => Promise<Response> {
  return async (c) => {
    const admitted = await letIn(c)
    requireRole(admitted.caller, ['platform'])
    const answer = await handle({ ...admitted, env: c.env, request: c.req.raw, waitUntil: waitUntilOf(c) }, c)
    return Response.json(answer, { headers: { 'cache-control': 'no-store' } })
  }
}

/** Heron publishes no error body, so errors keep the envelope of the gateway's own API. */
export const heronDoor: Hono<DoorEnv> = new Hono<DoorEnv>()
  .put('/v1/tool-catalog', serve(publishCatalogue))
  .post('/v1/sessions', serve(openSession))
  .post(
    '/v1/sessions/:id/close',
    serve((visit, c) => closeSession(visit, c.req.param('id'))),
  )
  .post('/v1/actions', serve(decideAction))
  .post('/v1/executions', serve(fileExecution, admitReport))
