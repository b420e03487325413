import * as z from 'zod'
import { listOf, wholeList } from '../../core/wire/common.ts'
import { standingApprovalSchema, standingRequestSchema } from '../../core/wire/remembered.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { reachAction } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

export const rememberedRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/remembered',
    summary: 'Make an approval standing: its rules no longer hold its targets, in any session of its agent',
    roles: ['admin'],
    body: standingRequestSchema,
    response: standingApprovalSchema,
    async handle(context) {
      const { gate, actor, position } = reachAction(context, context.body.action)
      const approved = await gate.approvedTargets(actor, position)
      return changeTenant(context, (object) => object.makeStanding(context.caller, context.body, approved))
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/remembered',
    summary: 'List the standing approvals that have not expired, newest first',
    roles: ['admin', 'auditor'],
    response: listOf(standingApprovalSchema),
    handle: async ({ env, tenant }) => wholeList(await tenantObject(env, tenant.id).standingApprovals()),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/remembered/{id}',
    summary: 'Revoke a standing approval, within 5 s',
    roles: ['admin'],
    params: z.object({ id: z.string().describe("The standing approval's id.") }),
    response: standingApprovalSchema,
    handle: (context) => changeTenant(context, (object) => object.revokeStanding(context.caller, context.params.id)),
  }),
]
