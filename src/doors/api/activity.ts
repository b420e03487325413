import * as z from 'zod'
import { agentName, toolName } from '../../core/config/fields.ts'
import { VERDICTS } from '../../core/policy/vocabulary.ts'
import { actionSummarySchema, statusSchema } from '../../core/wire/action.ts'
import { dateOrTime, listOf } from '../../core/wire/common.ts'
import { reference, sessionId } from '../../core/wire/requests.ts'
import { principalKey, sessionLocator } from '../../gate/locator.ts'
import { activityOf } from '../../objects/activity.ts'
import type { ActionFilter } from '../../platform/sql-activity.ts'
import { reachSession, type Visit } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

export const actionCursor = z
  .string()
  .regex(/^[\dT:.-]{23}Z\/act_\w{26}$/, 'must be the next_cursor of the page before')
  .optional()
  .describe('The `next_cursor` of the page before.')

export const actionQuery = z.strictObject({
  agent: agentName.optional().describe("Only this agent's calls. An agent sees only its own."),
  principal: reference.optional().describe('Only calls made for this person.'),
  session: sessionId.optional().describe("Only this session's calls."),
  tool: toolName.optional().describe('Only calls to this tool.'),
  verdict: z.enum(VERDICTS).optional().describe('Only calls with this verdict.'),
  advisory: z
    .stringbool()
    .optional()
    .describe('Whether the verdict was other than ALLOW, and a window kept it from being enforced.'),
  status: statusSchema.optional().describe('Only calls with this status.'),
  executed_against_verdict: z
    .literal('true')
    .optional()
    .describe('Only calls that the gateway never released, and that their callers report they ran.'),
  since: dateOrTime.optional().describe('Only calls from this time on.'),
  until: dateOrTime.optional().describe('Only calls before this time.'),
  limit: z.coerce.number().int().min(1).max(1000).default(100).describe('How many to give in one page.'),
  cursor: actionCursor,
})

/** An agent is shown only its own calls, whatever it asks for. */
export function actionFilter(visit: Visit, query: z.output<typeof actionQuery>): ActionFilter {
  const { tenant, caller } = visit
  const { tool, verdict, advisory, status, since, until } = query
  const asked = {
    id: query.session,
    agent: query.agent,
    principal: query.principal === undefined ? undefined : { type: 'human' as const, ref: query.principal },
  }
  const { id, agent, principal } = caller.role === 'agent' ? reachSession(visit, asked).session : asked
  const locator = id === undefined ? undefined : sessionLocator(tenant, id)
  return {
    agent,
    tool,
    verdict,
    advisory,
    status,
    ranAnyway: query.executed_against_verdict && true,
    since,
    until,
    locator,
    principalKey: principal && principalKey(tenant, principal.ref),
  }
}

export const activityRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/actions',
    summary: 'Search actions, newest first. They appear about a second after they are decided',
    roles: ['admin', 'auditor', 'platform', 'agent'],
    query: actionQuery,
    response: listOf(actionSummarySchema),
    handle(context) {
      const { env, tenant, query } = context
      return activityOf(env, tenant.id).list(actionFilter(context, query), query.limit, query.cursor)
    },
  }),
]
