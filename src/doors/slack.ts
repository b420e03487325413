// Where Slack reports that someone pressed a button. Its signature is the only credential.
import { equalBytes } from '@noble/ciphers/utils.js'
import { Hono } from 'hono'
import * as z from 'zod'
import { utf8 } from '../core/crypto/bytes.ts'
import { createMac } from '../core/crypto/mac.ts'
import { MINUTE, SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { parseActionId } from '../core/ids.ts'
import { parseJson } from '../core/json/parse.ts'
import { validate } from '../core/validate.ts'
import { noSuchAction } from '../gate/action/action.ts'
import { sessionOf } from '../objects/session.ts'
import { post, secretLine } from '../outbound/endpoint.ts'
import type { Slack } from '../outbound/slack/api.ts'
import { approverOf } from '../outbound/slack/people.ts'
import { logError } from '../platform/log.ts'
import { findTenant } from './admit.ts'
import { unauthenticated } from './authenticate.ts'
import { readText } from './body.ts'
import { type DoorEnv, waitUntilOf } from './context.ts'

/** Slack sends the whole message with each button press, form-encoded. */
const MAX_BODY_BYTES = 256 * 1024
const MAX_DEPTH = 32
const CLOCK_SKEW_MS = 5 * MINUTE

const pressSchema = z.object({
  user: z.object({ id: z.string() }),
  response_url: z.string(),
  actions: z.tuple([z.object({ action_id: z.enum(['approve', 'decline']), value: z.string() })]),
})

type Press = z.output<typeof pressSchema>

export const slackDoor: Hono<DoorEnv> = new Hono<DoorEnv>({ strict: false })

slackDoor.post('/interactions', async (c) => {
  const tenant = await findTenant(c)
  const config = tenant.config.slack
  if (!config) throw new EgretError('not_found', 'slack_not_configured', 'The tenant file has no `slack` section.')
  const slack = { env: c.env, tenant, config }
  const body = await readText(c.req.raw, MAX_BODY_BYTES)
  checkSignature(slack, c.req.raw.headers, body)
  const { payload } = validate(z.object({ payload: z.string() }), Object.fromEntries(new URLSearchParams(body)))
  // Slack also reports a press of the link, which needs only to be acknowledged.
  const { data: press } = pressSchema.safeParse(parseJson(payload, MAX_DEPTH, 'doubles'))
  // Slack waits three seconds, which a look-up of the user may not fit in.
  if (press) waitUntilOf(c)(answer(slack, press).catch((error: unknown) => explain(slack, press, error)))
  return c.body(null, 200)
})

/** docs.slack.dev/authentication/verifying-requests-from-slack */
function checkSignature({ tenant, config }: Slack, headers: Headers, body: string): void {
  const sentAt = headers.get('x-slack-request-timestamp') ?? ''
  const expected = `v0=${createMac(secretLine(tenant, config.signing_secret.secret))(`v0:${sentAt}:${body}`)}`
  if (!equalBytes(utf8(headers.get('x-slack-signature') ?? ''), utf8(expected))) {
    throw unauthenticated('invalid_signature', "This request was not signed with the Slack app's signing secret.")
  }
  if (!(Math.abs(Date.now() - Number(sentAt) * SECOND) <= CLOCK_SKEW_MS)) {
    throw unauthenticated('stale_signature', 'This request was signed more than five minutes from now.')
  }
}

/** The gate applies its own rules to the vote, and delivery then updates the message. */
async function answer(slack: Slack, { user, actions: [{ action_id: decision, value }] }: Press): Promise<void> {
  const [id = '', argsHash] = value.split(' ')
  if (decision === 'approve' && !(slack.config.arguments && argsHash)) {
    throw new EgretError('permission', 'arguments_not_shown', 'Open the call in Egret to read and approve it.')
  }
  const approver = await approverOf(slack, user.id)
  const place = parseActionId(id)
  if (!place) throw noSuchAction()
  const vote = { decision, approver, argsHash, via: 'slack' } as const
  await sessionOf(slack.env, slack.tenant, place.locator).answer(
    { role: 'approver', name: approver },
    place.position,
    vote,
    0,
  )
}

/** Tells the person, and nobody else in the channel, why their answer did not count. */
async function explain({ env, tenant }: Slack, { response_url }: Press, error: unknown): Promise<void> {
  const attributes = { 'egret.tenant.id': tenant.id }
  const isRefusal = error instanceof EgretError && error.type !== 'unavailable'
  if (!isRefusal) logError('egret.slack.answer_failed', error, attributes)
  const text = isRefusal
    ? `Your answer was not counted. ${error.message}`
    : 'Your answer may not have been counted. Press the button again, or open the call in Egret.'
  const body = JSON.stringify({ response_type: 'ephemeral', replace_original: false, text, mrkdwn: false })
  await post(env, response_url, { body }).catch((cause) => logError('egret.slack.reply_failed', cause, attributes))
}
