// Release 1 did not tell the index who answered. So a tenant that it made has each session asked, once, before an
// approver's erasure can be complete.
import { activityOf } from '../objects/activity.ts'
import { ledgerOf } from '../objects/ledger.ts'
import { sessionOf } from '../objects/session.ts'
import { tenantObject } from '../tenancy/clients.ts'
import type { Visit } from './reach.ts'

const SESSIONS_PER_STEP = 600
const SESSIONS_AT_ONCE = 20

/** Takes one step, and says how many sessions it asked and whether any are left. */
export async function backfillApprovers({ env, tenant }: Visit): Promise<{ asked: number; isDone: boolean }> {
  const activity = activityOf(env, tenant.id)
  const { after, isDone } = await activity.approverBackfill()
  // Only a file that release 1 wrote has no time in the history.
  if (isDone || (await tenantObject(env, tenant.id).revision(1)).at !== null) return { asked: 0, isDone: true }

  const page = await ledgerOf(env, tenant.id).chains(after)
  const taken = page.locators.slice(0, SESSIONS_PER_STEP)
  const links: [approverKey: string, locator: string][] = []
  const ask = async (locator: string): Promise<void> => {
    for (const key of await sessionOf(env, tenant, locator).approvers()) links.push([key, locator])
  }
  for (let at = 0; at < taken.length; at += SESSIONS_AT_ONCE) {
    await Promise.all(taken.slice(at, at + SESSIONS_AT_ONCE).map(ask))
  }
  const isLast = page.cursor === null && taken.length === page.locators.length
  await activity.backfillApprovers(links, { v: 1, after: taken.at(-1) ?? after, isDone: isLast }, Date.now())
  return { asked: taken.length, isDone: isLast }
}
