// Brings a held call's Slack messages up to date. The call is read from its session as it now stands, so no queue
// carries its arguments, and a notice that comes late or twice changes nothing.
import { DAY } from '../core/duration.ts'
import { parseActionId } from '../core/ids.ts'
import type { ApprovalTerms } from '../core/policy/advice.ts'
import { principalKey } from '../gate/locator.ts'
import { NO_WAIT } from '../gate/submission.ts'
import { activityOf } from '../objects/activity.ts'
import { sessionOf } from '../objects/session.ts'
import { callSlack, isSlackError, type Slack } from '../outbound/slack/api.ts'
import { PLAIN } from '../outbound/slack/blocks.ts'
import { type HeldCall, messageOf, type SlackMessage } from '../outbound/slack/message.ts'
import { askedOf, userIdOf } from '../outbound/slack/people.ts'
import type { PostedMessage } from '../platform/activity/slack-messages.ts'
import { log } from '../platform/log.ts'

type Call = HeldCall & ApprovalTerms

const CHANNEL = 'channel'
const MAX_DIRECT_MESSAGES = 20
/** Longer than a notice is retried. */
const KEPT_AFTER_END_MS = 4 * DAY
/** Slack errors that a retry cannot fix. */
const MESSAGE_GONE = [
  'message_not_found',
  'cant_update_message',
  'edit_window_closed',
  'channel_not_found',
  'is_archived',
]
const PERSON_GONE = ['channel_not_found', 'user_not_found', 'user_disabled', 'cannot_dm_bot']

export async function syncSlack(slack: Slack, id: string): Promise<void> {
  const { env, tenant } = slack
  const activity = activityOf(env, tenant.id)
  const [call, posted] = await Promise.all([readCall(slack, id), activity.slackMessages(id)])
  if (!call) return
  const { action, approval, expiresMs } = call
  const message = messageOf(call)
  const shown = tenant.mac(`slack-message|${JSON.stringify(message)}`).slice(0, 32)
  // An approval stays good for as long as the call could have waited.
  const state = { action: id, shown, keep_until: Date.parse(approval.expires_at) + expiresMs + KEPT_AFTER_END_MS }

  for (const earlier of posted) {
    if (earlier.shown !== shown) await update(slack, earlier, message)
    if (action.ended_at !== undefined) await activity.forgetSlackMessage(earlier)
    else if (earlier.shown !== shown) await activity.noteSlackMessage({ ...earlier, ...state })
  }
  if (action.status !== 'pending_approval') return

  const postOnce = async (recipient: string, send: () => Promise<Place | undefined>): Promise<void> => {
    const place = posted.some((earlier) => earlier.recipient === recipient) ? undefined : await send()
    if (place) await activity.noteSlackMessage({ ...state, recipient, channel: place.channel, ts: place.ts })
  }
  // Direct messages go first, so that a failure to post in the channel does not block them.
  for (const email of recipientsOf(slack, call)) {
    await postOnce(principalKey(tenant, email), () => postToPerson(slack, id, email, message))
  }
  const { channel } = slack.config
  if (channel !== undefined) await postOnce(CHANNEL, () => postTo(slack, channel, message))
}

async function readCall({ env, tenant, config }: Slack, id: string): Promise<Call | undefined> {
  const place = parseActionId(id)
  if (!place) return undefined
  const gate = sessionOf(env, tenant, place.locator)
  const [facts] = await gate.describe([place.position])
  if (!facts?.terms) return undefined
  let { action } = facts
  if (config.arguments && action.status === 'pending_approval') {
    action = { ...action, ...(await gate.get({ role: 'admin', name: 'slack' }, place.position, NO_WAIT)).action }
  }
  return action.approval && { action, approval: action.approval, ...facts.terms }
}

function recipientsOf(slack: Slack, call: Call): string[] {
  if (!slack.config.direct_messages) return []
  const { emails, unknown } = askedOf(slack, call, call.action.principal)
  if (unknown > 0 || emails.length === 0) logUnreached(slack, call.action.id, 'not_an_approver')
  if (emails.length > MAX_DIRECT_MESSAGES) logUnreached(slack, call.action.id, 'too_many_approvers')
  return emails.slice(0, MAX_DIRECT_MESSAGES)
}

type Place = Pick<PostedMessage, 'channel' | 'ts'>

function postTo(slack: Slack, channel: string, message: SlackMessage): Promise<Place> {
  return callSlack(slack, 'chat.postMessage', { channel, ...message, ...PLAIN })
}

async function postToPerson(
  slack: Slack,
  id: string,
  email: string,
  message: SlackMessage,
): Promise<Place | undefined> {
  try {
    const user = await userIdOf(slack, email)
    if (user !== undefined) return await postTo(slack, user, message)
  } catch (error) {
    if (!isSlackError(error, ...PERSON_GONE)) throw error
  }
  logUnreached(slack, id, 'user_not_found')
  return undefined
}

async function update(slack: Slack, { channel, ts }: Place, message: SlackMessage): Promise<void> {
  await callSlack(slack, 'chat.update', { channel, ts, ...message }).catch((error: unknown) => {
    if (!isSlackError(error, ...MESSAGE_GONE)) throw error
  })
}

function logUnreached({ tenant }: Slack, id: string, cause: string): void {
  log('warn', 'egret.slack.approver_unreached', {
    'egret.tenant.id': tenant.id,
    'egret.action.id': id,
    'error.type': cause,
  })
}
