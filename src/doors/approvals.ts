// Finding and answering held calls, for the API and the console alike.
import type * as z from 'zod'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { answerSchema } from '../core/wire/requests.ts'
import { personKey } from '../gate/locator.ts'
import type { Answer } from '../gate/people.ts'
import { NO_WAIT } from '../gate/submission.ts'
import { activityOf } from '../objects/activity.ts'
import type { Caller } from '../tenancy/caller.ts'
import { reachAction, type Visit } from './reach.ts'

/** How long an answer waits for the call that it sets running. */
const RUN_WAIT_MS = 10 * SECOND

/** Each call comes with its arguments, which may be 1 MiB, so a page ends once it is this large. */
const MAX_PAGE_CHARS = 4 * 1024 * 1024
const SESSIONS_AT_ONCE = 10

export interface ApprovalPage {
  data: ActionView[]
  next_cursor: string | null
  /** The ids of held calls whose sessions did not answer. */
  unavailable?: string[]
}

/** A page of the held calls that this caller may read, newest first. A page can be short and still not be the last. */
export async function pendingApprovals(visit: Visit, limit: number, cursor?: string): Promise<ApprovalPage> {
  const listed = await activityOf(visit.env, visit.tenant.id).list({ status: 'pending_approval' }, limit, cursor)
  const page: ApprovalPage = { data: [], next_cursor: listed.next_cursor }
  let chars = 0
  for (let at = 0; at < listed.data.length; at += SESSIONS_AT_ONCE) {
    const last = listed.data[at - 1]
    if (last && chars > MAX_PAGE_CHARS) return { ...page, next_cursor: `${last.created_at}/${last.id}` }
    const ids = listed.data.slice(at, at + SESSIONS_AT_ONCE).map(({ id }) => id)
    const read = await Promise.allSettled(ids.map((id) => heldCall(visit, id)))
    for (const [index, one] of read.entries()) {
      if (one.status === 'rejected') page.unavailable = [...(page.unavailable ?? []), ids[index] as string]
      else if (one.value) page.data.push(one.value)
      if (one.status === 'fulfilled') chars += JSON.stringify(one.value ?? '').length
    }
  }
  return page
}

/** The index may lag, so the session is asked what stands now. */
async function heldCall(visit: Visit, id: string): Promise<ActionView | undefined> {
  const { gate, actor, position } = reachAction(visit, id)
  try {
    const { action } = await gate.get(actor, position, NO_WAIT)
    return action.args === undefined ? undefined : action
  } catch (error) {
    if (error instanceof EgretError && error.type === 'not_found') return undefined
    throw error
  }
}

export async function answerAction(
  visit: Visit,
  id: string,
  given: z.output<typeof answerSchema>,
): Promise<ActionView> {
  const { decision, reason, shown_text, args_hash, remember } = given
  const { gate, actor, position } = reachAction(visit, id)
  const shown = shown_text === undefined ? undefined : { text: shown_text }
  const answer: Answer = {
    decision,
    reason,
    shown,
    argsHash: args_hash,
    remember,
    ...personOf(visit.caller, given.approver),
  }
  return (await gate.answer(actor, position, answer, RUN_WAIT_MS)).action
}

function personOf(
  { role, name, via, aliases }: Caller,
  named: string | undefined,
): Pick<Answer, 'approver' | 'via' | 'aliases'> {
  if (role === 'platform') {
    if (named !== undefined) return { approver: named, via: 'relay' }
    const message = 'approver is needed: a platform key relays the answer of a named person.'
    throw new EgretError('invalid_request', 'approver_required', message, { param: 'approver' })
  }
  if (named === undefined || personKey(named) === personKey(name))
    return { approver: name, aliases, via: via === 'jwt' ? 'jwt' : 'key' }
  throw new EgretError('permission', 'platform_only', 'Only a platform key may answer for someone else.', {
    param: 'approver',
  })
}
