import * as z from 'zod'
import { MAX_ARGS_BYTES } from '../../core/limits.ts'
import { actionSchema } from '../../core/wire/action.ts'
import { answerSchema } from '../../core/wire/requests.ts'
import { answerAction, pendingApprovals } from '../approvals.ts'
import { actionParams } from './actions.ts'
import { actionCursor } from './activity.ts'
import { defineRoute, type Route } from './route.ts'

/** Each comes with its arguments, which may be 1 MiB. */
const MAX_APPROVALS_PER_PAGE = 50

export const approvalRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/approvals',
    summary: 'List the held calls that the caller may read, with their arguments',
    roles: ['approver', 'platform', 'admin'],
    query: z.strictObject({
      limit: z.coerce
        .number()
        .int()
        .min(1)
        .max(MAX_APPROVALS_PER_PAGE)
        .default(20)
        .describe('How many to give in one page. A page can be short or empty before the last.'),
      cursor: actionCursor,
    }),
    response: z.object({
      data: z.array(actionSchema).describe('The held calls.'),
      next_cursor: z.string().nullable().describe('Gives the next page, as `cursor`. Null on the last.'),
      unavailable: z.array(z.string()).optional().describe('Held calls whose sessions did not answer. Ask again.'),
    }),
    handle: (context) => pendingApprovals(context, context.query.limit, context.query.cursor),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/actions/{id}/answer',
    summary: 'Approve or decline a held call',
    roles: ['approver', 'platform'],
    params: actionParams,
    body: answerSchema,
    maxBodyBytes: 4 * MAX_ARGS_BYTES,
    response: actionSchema,
    handle: (context) => answerAction(context, context.params.id, context.body),
  }),
]
