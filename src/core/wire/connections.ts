// Connections as the API shows them. No token is ever among them.
import * as z from 'zod'
import { secureUrl } from '../config/user-oauth.ts'
import { pageQuery, timestamp } from './common.ts'
import { reference } from './requests.ts'

const MAX_LIFE_SECONDS = 10 * 365 * 24 * 60 * 60

export const tokenText = z.string().regex(/^[\x21-\x7e]{1,16384}$/, 'must be 1 to 16384 visible ASCII characters')

export const connectionSchema = z.object({
  id: z.string().describe('Names it in the log. Connecting again makes a new one.'),
  upstream: z.string().describe('The upstream that it is for.'),
  principal: z.string().describe('The person whose account it is.'),
  status: z.enum(['active', 'expired']).describe('An expired one must be connected again.'),
  via: z.enum(['browser', 'backend', 'token_exchange']).describe('How it was made.'),
  scope: z.string().optional().describe('What the provider granted.'),
  connected_at: timestamp.describe('When it was made.'),
  refreshed_at: timestamp.optional().describe('When its token was last renewed.'),
})

export const ofPrincipalSchema = z.strictObject({
  principal: reference
    .optional()
    .describe("The person whose account it is. Required, unless the credential is one person's."),
})

export const connectionsQuery = pageQuery.extend({
  principal: reference.optional().describe("Only this person's."),
  upstream: z.string().optional().describe('Only those to this upstream.'),
})

export const handOverSchema = z
  .strictObject({
    principal: reference.describe('The person whose account it is.'),
    access_token: tokenText
      .optional()
      .describe('Their access token. Give it, `refresh_token` or both, or else `subject_token`.'),
    refresh_token: tokenText
      .optional()
      .describe('Their refresh token. The gateway will rotate it, so stop using it elsewhere.'),
    expires_in: z.int().min(0).max(MAX_LIFE_SECONDS).optional().describe('How many seconds the access token has left.'),
    scope: z.string().max(2048).optional().describe('What the provider granted.'),
    subject_token: tokenText.optional().describe("For `grant: token_exchange`: the user's token, to be traded now."),
  })
  .refine((body) => Boolean(body.access_token ?? body.refresh_token) !== Boolean(body.subject_token), {
    error: 'needs access_token or refresh_token, or else subject_token',
  })

export const confirmSchema = z.strictObject({
  ticket: z.string().min(1).max(4096).describe('From the query of `connections.confirm_url`.'),
  principal: reference.describe('Who is signed in to your application in that browser.'),
  return_url: secureUrl.optional().describe('Where the browser goes once an account is connected.'),
})

export type ConnectionView = z.output<typeof connectionSchema>
export type HandOver = z.output<typeof handOverSchema>
