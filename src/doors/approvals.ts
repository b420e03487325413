// Finding and answering held calls, for the API and the console alike.
import type * as z from 'zod'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { answerSchema } from '../core/wire/requests.ts'
import type { Answer } from '../gate/approval.ts'
import { personKey } from '../gate/locator.ts'
import { activityOf } from '../objects/activity.ts'
import type { Caller } from '../tenancy/caller.ts'
import { reachAction, type Visit } from './reach.ts'

/** How long an answer waits for the call that it sets running. */
const RUN_WAIT_MS = 10 * SECOND
const NO_WAIT = { runningMs: 0, pendingMs: 0 }

/** A page of the held calls that this caller may read, newest first. A page can be short and still not be the last. */
export async function pendingApprovals(
  visit: Visit,
  limit: number,
  cursor?: string,
): Promise<{ data: ActionView[]; next_cursor: string | null }> {
  const page = await activityOf(visit.env, visit.tenant.id).list({ status: 'pending_approval' }, limit, cursor)
  // The index may lag, so each session is asked what stands now.
  const shown = await Promise.all(
    page.data.map(({ id }) => {
      const { gate, actor, position } = reachAction(visit, id)
      return gate.get(actor, position, NO_WAIT).catch((error: unknown) => {
        if (error instanceof EgretError && error.type === 'not_found') return undefined
        throw error
      })
    }),
  )
  const data = shown.flatMap((one) => (one?.action.args === undefined ? [] : [one.action]))
  return { data, next_cursor: page.next_cursor }
}

export async function answerAction(
  visit: Visit,
  id: string,
  given: z.output<typeof answerSchema>,
): Promise<ActionView> {
  const { decision, reason, shown_text, args_hash } = given
  const { gate, actor, position } = reachAction(visit, id)
  const shown = shown_text === undefined ? undefined : { text: shown_text }
  const answer: Answer = { decision, reason, shown, argsHash: args_hash, ...personOf(visit.caller, given.approver) }
  return (await gate.answer(actor, position, answer, RUN_WAIT_MS)).action
}

function personOf({ role, name, via }: Caller, named: string | undefined): Pick<Answer, 'approver' | 'via'> {
  if (role === 'platform') {
    if (named !== undefined) return { approver: named, via: 'relay' }
    const message = 'approver is needed: a platform key relays the answer of a named person.'
    throw new EgretError('invalid_request', 'approver_required', message, { param: 'approver' })
  }
  if (named === undefined || personKey(named) === personKey(name))
    return { approver: name, via: via === 'jwt' ? 'jwt' : 'key' }
  throw new EgretError('permission', 'platform_only', 'Only a platform key may answer for someone else.', {
    param: 'approver',
  })
}
