import * as z from 'zod'
import { randomId } from '../../core/ids.ts'
import { MAX_ARGS_BYTES } from '../../core/limits.ts'
import { addRequestSchema, openedSessionSchema, openSessionSchema, sessionId } from '../../core/wire/requests.ts'
import { mintSessionToken } from '../../tenancy/session-token.ts'
import { reachSession, requirePlatformFor } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

const params = z.object({ id: sessionId.describe("The session's id.") })
const acknowledged = z.object({ id: z.string().describe("The session's id.") })
const maxBodyBytes = 4 * MAX_ARGS_BYTES

export const sessionRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/sessions',
    summary: 'Open a session, or open it again for a new token',
    roles: ['agent', 'platform'],
    sessionTokens: false,
    body: openSessionSchema,
    maxBodyBytes,
    response: openedSessionSchema,
    async handle(context) {
      const { tenant, caller, body } = context
      const { id = randomId('ses'), agent, principal, request, task, grant, secrets } = body
      requirePlatformFor(caller, { request: caller.statesRequest ? undefined : request, grant })
      const { gate, actor, session } = reachSession(context, { id, agent, principal })
      const opening = {
        ...session,
        task,
        grant,
        secrets,
        request: request === undefined ? undefined : { text: request },
      }
      const opened = await gate.open(actor, opening)
      const { keyId, expiresAt } = caller
      return { id, ...mintSessionToken(tenant, { sessionId: id, agent: opened.agent, keyId, expiresAt }) }
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/sessions/{id}/requests',
    summary: 'Add a turn of the user’s, whose addresses become trusted',
    roles: ['platform'],
    params,
    body: addRequestSchema,
    maxBodyBytes,
    response: acknowledged,
    async handle(context) {
      const { gate, actor } = reachSession(context, context.params)
      await gate.addRequest(actor, { text: context.body.request })
      return context.params
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/sessions/{id}/close',
    summary: 'Close a session, cancelling the calls that wait in it',
    roles: ['agent', 'platform'],
    params,
    response: acknowledged,
    async handle(context) {
      const { gate, actor } = reachSession(context, context.params)
      await gate.close(actor)
      return context.params
    },
  }),
]
