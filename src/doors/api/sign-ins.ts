// The clients that a person has signed in to.
import * as z from 'zod'
import { isoTime } from '../../core/duration.ts'
import { line, listOf, timestamp, wholeList } from '../../core/wire/common.ts'
import { principalKey } from '../../gate/locator.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import type { SignIn } from '../../tenancy/sign-ins.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { defineRoute, type Route } from './route.ts'

const whose = z.strictObject({ principal: line(256).describe('The person, as their calls name them.') })

const signInSchema = z.object({
  id: z.string().describe("The sign-in's id."),
  agent: z.string().describe('The agent that the client was named when the person allowed it.'),
  created_at: timestamp.describe('When the person signed in.'),
  refreshed_at: timestamp.describe('When the client last renewed its token.'),
  expires_at: timestamp.describe('When the person must sign in again.'),
})

function viewOf({ id, agent, createdAt, refreshedAt, expiresAt }: SignIn): z.output<typeof signInSchema> {
  return {
    id,
    agent,
    created_at: isoTime(createdAt),
    refreshed_at: isoTime(refreshedAt),
    expires_at: isoTime(expiresAt),
  }
}

export const signInRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/sign-ins',
    summary: 'List the clients that a person has signed in to',
    roles: ['admin'],
    query: whose,
    response: listOf(signInSchema),
    async handle({ env, tenant, query }) {
      const signIns = await tenantObject(env, tenant.id).signIns(principalKey(tenant, query.principal))
      return wholeList(signIns.map(viewOf))
    },
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/sign-ins',
    summary: 'Sign a person out of one client, or of all clients and the console, within 5 s',
    roles: ['admin'],
    query: whose.extend({ id: line(64).optional().describe('One sign-in. Without it, all of them.') }),
    response: z.object({ ended: z.int().describe('How many clients were signed out.') }),
    async handle({ caller, query, ...context }) {
      const ending = {
        principal: principalKey(context.tenant, query.principal),
        id: query.id,
        cause: 'revoked',
      } as const
      return { ended: await changeTenant(context, (object) => object.endSignIns(caller, ending)) }
    },
  }),
]
