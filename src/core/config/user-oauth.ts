// An upstream's `user_oauth`, and the `connections` section: calls that run in each principal's own account.
import * as z from 'zod'
import { reachOf } from '../egress.ts'
import { secretRef } from './fields.ts'

/** A browser is sent to some of these and the gateway fetches the others, so the egress check is made apart. */
export const secureUrl = z
  .url({ protocol: /^https?$/, error: 'must be an https URL', abort: true })
  .max(2048)
  .refine((text) => !text.includes('#'), 'must not have a fragment')
  .refine((text) => {
    const { protocol, hostname } = new URL(text)
    return protocol === 'https:' || reachOf(hostname) === 'loopback'
  }, 'must be an https URL')

export const userOAuthSchema = z
  .strictObject({
    grant: z
      .enum(['authorization_code', 'token_exchange'])
      .optional()
      .describe(
        "`authorization_code`, the default, asks the person in a browser. `token_exchange` (RFC 8693) trades the caller's JWT for a token, and asks nobody.",
      ),
    authorization_url: secureUrl
      .optional()
      .describe("Where the person gives consent. Its query is kept, as for Google's `?access_type=offline`."),
    token_url: secureUrl.optional().describe("The token endpoint. Without it, an MCP server's provider is discovered."),
    revocation_url: secureUrl.optional().describe('Where tokens are revoked (RFC 7009) when a connection is.'),
    issuer: secureUrl.optional().describe('The only provider to accept, in discovery and in the `iss` of an answer.'),
    client_id: z
      .string()
      .min(1)
      .max(2048)
      .optional()
      .describe('Without it, the gateway offers its client metadata document, or registers itself.'),
    client_secret: secretRef.optional().describe('Leave it out for a public client.'),
    client_auth: z
      .enum(['basic', 'post'])
      .optional()
      .describe('How the secret is sent: HTTP Basic, or fields in the body. By default Basic, or what is discovered.'),
    scope: z
      .string()
      .min(1)
      .max(2048)
      .optional()
      .describe('All that is ever asked for. Without it, what the server asks for, and more when it asks for more.'),
    resource: z
      .union([z.string().max(2048), z.literal(false)], 'must be a URL, or false')
      .optional()
      .describe("RFC 8707. By default an MCP upstream's own. `false` sends none."),
    audience: z.string().max(2048).optional().describe('For a provider that names the API this way.'),
    subject_token_type: z
      .enum(['access_token', 'id_token', 'jwt'])
      .optional()
      .describe('What a token exchange calls the token that it trades. By default `access_token`.'),
  })
  .describe("Calls run in the principal's own account, which each principal connects once.")

export type UserOAuthConfig = z.output<typeof userOAuthSchema>

/** Each field at fault, with its cause. */
export function userOAuthFaults(config: UserOAuthConfig, isMcp: boolean): [field: string, message: string][] {
  const isExchange = config.grant === 'token_exchange'
  const isDiscovered = isMcp && !isExchange && !config.token_url && !config.authorization_url
  const cause = isExchange ? 'for a token exchange' : "unless an MCP server's provider is discovered"
  const required = isDiscovered
    ? []
    : (['token_url', 'client_id', ...(isExchange ? [] : (['authorization_url'] as const))] as const)
  const faults = required.filter((field) => !config[field]).map((field) => [field, `is required ${cause}`])
  if (isDiscovered && config.client_secret && !config.client_id) faults.push(['client_id', 'is required with a secret'])
  if (config.client_auth && !config.client_secret) faults.push(['client_auth', 'applies only with a client_secret'])
  if (isExchange && config.authorization_url) faults.push(['authorization_url', 'does not apply to a token exchange'])
  if (!isExchange && config.subject_token_type) faults.push(['subject_token_type', 'applies only to a token exchange'])
  return faults as [string, string][]
}

export const connectionsSchema = z
  .strictObject({
    confirm_url: secureUrl.describe(
      'A page of your own application. A browser arrives there with `?ticket=`, and your backend says whose it is with `POST /v1/connections/confirm`.',
    ),
  })
  .describe('How the gateway learns who opened a link to connect an account. Without it, `identity.login` is used.')
