// The calls that wait for a person. The index knows only which they are, so each session is asked for the rest.
import { isoTime } from '../core/duration.ts'
import { type ActionPlace, parseActionId } from '../core/ids.ts'
import type { HeldSummary } from '../gate/calls/held-summary.ts'
import { activityOf } from '../objects/activity.ts'
import { reachAction, type Visit } from './reach.ts'

export const MAX_HELD_READ = 500
const SESSIONS_AT_ONCE = 25

export interface HeldIds {
  /** Soonest to expire first. */
  ids: string[]
  /** Where more wait than are read at once. */
  next: string | null
  /** Of all that wait in the tenant, whoever may answer them. */
  count: number
}

export async function heldIds({ env, tenant }: Visit, after?: string): Promise<HeldIds> {
  const { data, next_cursor, count } = await activityOf(env, tenant.id).approvalQueue({}, MAX_HELD_READ, after)
  const now = isoTime(Date.now())
  const ids = data.filter(({ expires_at }) => expires_at === null || expires_at > now).map(({ id }) => id)
  return { ids, next: next_cursor, count }
}

/** Those of `ids` that are still held and that the caller may read. `unavailable` counts those whose sessions failed. */
export async function readHeldCalls(
  visit: Visit,
  ids: string[],
  words: string[],
): Promise<{ calls: HeldSummary[]; unavailable: number }> {
  const placeOf = (id: string): ActionPlace => parseActionId(id) as ActionPlace
  const sessions = Map.groupBy(ids, (id) => placeOf(id).locator).values()
  const found = { calls: [] as HeldSummary[], unavailable: 0 }
  const readSessions = async (): Promise<void> => {
    for (const own of sessions) {
      const { gate, actor } = reachAction(visit, own[0] as string)
      await gate
        .held(
          actor,
          own.map((id) => placeOf(id).position),
          words,
        )
        .then(
          (calls) => found.calls.push(...calls),
          () => (found.unavailable += own.length),
        )
    }
  }
  await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, readSessions))
  return found
}
