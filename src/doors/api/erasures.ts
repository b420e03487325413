import * as z from 'zod'
import { erasureSchema } from '../../core/wire/requests.ts'
import { principalKey, sessionLocator } from '../../gate/locator.ts'
import { activityOf } from '../../objects/activity.ts'
import { sessionOf } from '../../objects/session.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { eraseConnections } from '../connections/removal.ts'
import type { Visit } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

/** Keeps one request within a Worker's subrequests. */
const MAX_SESSIONS_PER_REQUEST = 900
const SESSIONS_AT_ONCE = 20

const erasedSchema = z.object({
  sessions: z.int().describe('How many sessions this request erased.'),
  connections: z.int().optional().describe("How many of the principal's connections it revoked."),
  complete: z.boolean().describe('False where the principal has more sessions. Send the request again.'),
})

/** The sessions to erase. A principal's are only candidates: each session checks that it is theirs. */
async function sessionsNamed(
  { env, tenant }: Visit,
  named: z.output<typeof erasureSchema>,
): Promise<{ locators: string[]; principal?: string }> {
  if (named.principal === undefined) return { locators: [sessionLocator(tenant, named.session ?? '')] }
  const principal = principalKey(tenant, named.principal)
  return { principal, locators: await activityOf(env, tenant.id).sessionsOf(principal, MAX_SESSIONS_PER_REQUEST + 1) }
}

export const erasureRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/erasures',
    summary: 'Erase all that is personal in a session, or in every session of a principal. The log still verifies',
    roles: ['admin'],
    body: erasureSchema,
    response: erasedSchema,
    async handle(context): Promise<z.output<typeof erasedSchema>> {
      const { env, tenant, caller, body } = context
      const { locators: known, principal } = await sessionsNamed(context, body)
      // Logged first, so that nothing is ever erased without a record of who asked.
      const scope = principal === undefined ? 'session' : 'principal'
      const data = { scope, sessions: Math.min(known.length, MAX_SESSIONS_PER_REQUEST) }
      await tenantObject(env, tenant.id).logEvent(caller, { event: 'erasure.requested', data })
      if (principal) await changeTenant(context, (object) => object.endSignIns(caller, { principal, cause: 'erased' }))
      // A session that has yet to link itself to the principal finds the mark when it does, and erases itself.
      const locators =
        principal === undefined
          ? known
          : await activityOf(env, tenant.id).beginErasure(principal, Date.now(), MAX_SESSIONS_PER_REQUEST + 1)
      const taken = locators.slice(0, MAX_SESSIONS_PER_REQUEST)
      let sessions = 0
      for (let at = 0; at < taken.length; at += SESSIONS_AT_ONCE) {
        const batch = taken.slice(at, at + SESSIONS_AT_ONCE)
        const erased = await Promise.all(batch.map((locator) => sessionOf(env, tenant, locator).erase(principal)))
        sessions += erased.filter(Boolean).length
      }
      const connections = await eraseConnections(context, body.principal)
      return { sessions, connections, complete: taken.length === locators.length }
    },
  }),
]
