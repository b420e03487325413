// The `slack` section of a tenant file.
import * as z from 'zod'
import { baseUrl } from './endpoint.ts'
import { secretRef } from './fields.ts'

const MAX_APPROVERS = 1000
/** Without its quotes, YAML reads a name as a comment. */
const CHANNEL_FAULT = 'must be a channel id such as C0123ABCD, or "#name" in quotes'

export const slackSchema = z
  .strictObject({
    bot_token: secretRef.describe("The secret that holds the app's Bot User OAuth Token."),
    signing_secret: secretRef.describe("The secret that holds the app's Signing Secret."),
    channel: z
      .string(CHANNEL_FAULT)
      .regex(/^([CG][A-Z0-9]{6,20}|#[^\s#]{1,80})$/, CHANNEL_FAULT)
      .optional()
      .describe('The channel that every held call is posted to. Invite the app to it.'),
    direct_messages: z
      .boolean()
      .default(false)
      .describe('Sends a held call to each approver that its rule names, or to every approver where it names none.'),
    approvers: z
      .array(z.string().regex(/^(\*|[^\s@*]{1,64})@[^\s@*]{1,190}$/, 'must be an email address, or *@ and a domain'))
      .max(MAX_APPROVERS)
      .default([])
      .describe(
        'Who is an approver in Slack, besides those whose address names a live approver key. `*@acme.example` is everyone at that domain.',
      ),
    arguments: z
      .boolean()
      .default(false)
      .describe("Shows a held call's arguments in Slack. Without them a message has no Approve button."),
    api_url: baseUrl.default('https://slack.com/api').describe("Where Slack's Web API is, for GovSlack or a proxy."),
  })
  .refine(({ channel, direct_messages }) => channel !== undefined || direct_messages, {
    error: 'must have a channel, or direct_messages: true',
  })

export type SlackConfig = z.output<typeof slackSchema>
