import * as z from 'zod'
import { erasureSchema } from '../../core/wire/requests.ts'
import { approverKey, personKey, principalKey, sessionLocator } from '../../gate/locator.ts'
import { activityOf } from '../../objects/activity.ts'
import { sessionOf } from '../../objects/session.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { backfillApprovers } from '../approver-backfill.ts'
import { eraseConnections } from '../connections/removal.ts'
import type { Visit } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

/** Keeps one request within a Worker's subrequests. */
const MAX_SESSIONS_PER_REQUEST = 900
const SESSIONS_AT_ONCE = 20

const erasedSchema = z.object({
  sessions: z.int().describe('How many sessions this request erased.'),
  connections: z.int().optional().describe("How many of the principal's connections it revoked."),
  keys: z.int().optional().describe("How many keys had the approver's name. They are revoked."),
  rules: z
    .array(z.string())
    .optional()
    .describe('The rules in force that still name the approver. Edit them yourself.'),
  complete: z.boolean().describe('False where the person may have more sessions. Send the request again.'),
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

type Erased = z.output<typeof erasedSchema>

async function eraseEach(
  locators: string[],
  erase: (locator: string) => Promise<boolean>,
  limit = MAX_SESSIONS_PER_REQUEST,
): Promise<Erased> {
  const taken = locators.slice(0, limit)
  let sessions = 0
  for (let at = 0; at < taken.length; at += SESSIONS_AT_ONCE) {
    const erased = await Promise.all(taken.slice(at, at + SESSIONS_AT_ONCE).map(erase))
    sessions += erased.filter(Boolean).length
  }
  return { sessions, complete: taken.length === locators.length }
}

/** Comes first, so that nothing is ever erased without a record of who asked. */
async function logRequest({ env, tenant, caller }: Visit, scope: string, locators: string[]): Promise<void> {
  const data = { scope, sessions: Math.min(locators.length, MAX_SESSIONS_PER_REQUEST) }
  await tenantObject(env, tenant.id).logEvent(caller, { event: 'erasure.requested', data })
}

function rulesNaming({ policy }: LeasedTenant, name: string): string[] {
  const { rules, monitored = [] } = policy.document
  return [...rules, ...monitored]
    .filter(({ approval }) => approval?.approvers?.some((named) => personKey(named) === personKey(name)))
    .map(({ id }) => id)
}

async function eraseApprover(visit: Visit & { waitUntil: WaitUntil }, name: string): Promise<Erased> {
  const { env, tenant, caller } = visit
  const [key, activity] = [approverKey(tenant, name), activityOf(env, tenant.id)]
  const backfill = await backfillApprovers(visit)
  await logRequest(visit, 'approver', await activity.sessionsAnsweredBy(key, MAX_SESSIONS_PER_REQUEST))
  const keys = await changeTenant(visit, (object) => object.eraseName(caller, name))
  const locators = await activity.beginApproverErasure(key, Date.now(), MAX_SESSIONS_PER_REQUEST + 1)
  const erase = (locator: string): Promise<boolean> => sessionOf(env, tenant, locator).eraseApprover(key)
  const { sessions, complete } = await eraseEach(locators, erase, MAX_SESSIONS_PER_REQUEST - backfill.asked)
  return { sessions, complete: complete && backfill.isDone, keys, rules: rulesNaming(tenant, name) }
}

export const erasureRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/erasures',
    summary: 'Erase a session, a principal or the name of an approver. The log still verifies',
    roles: ['admin'],
    body: erasureSchema,
    response: erasedSchema,
    async handle(context): Promise<Erased> {
      const { env, tenant, caller, body } = context
      if (body.approver !== undefined) return eraseApprover(context, body.approver)
      const { locators: known, principal } = await sessionsNamed(context, body)
      await logRequest(context, principal === undefined ? 'session' : 'principal', known)
      if (principal) await changeTenant(context, (object) => object.endSignIns(caller, { principal, cause: 'erased' }))
      // A session that has yet to link itself to the principal finds the mark when it does, and erases itself.
      const locators =
        principal === undefined
          ? known
          : await activityOf(env, tenant.id).beginErasure(principal, Date.now(), MAX_SESSIONS_PER_REQUEST + 1)
      const erased = await eraseEach(locators, (locator) => sessionOf(env, tenant, locator).erase(principal))
      return { ...erased, connections: await eraseConnections(context, body.principal) }
    },
  }),
]
