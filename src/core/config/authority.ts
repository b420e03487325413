// The `authority` section of a tenant file: a second judge, spoken to over Heron's wire.
import * as z from 'zod'
import { secretRef } from './fields.ts'

const url = z.url({ protocol: /^https?$/, error: 'must be an https URL', abort: true }).max(2048)

export const authoritySchema = z.strictObject({
  heron: url
    .refine((text) => !/[?#]/.test(text), 'must not have a query or a fragment')
    .describe('The base URL, to which /v1/actions and the other routes are appended.'),
  api_key: secretRef.describe('The secret that holds its API key.'),
  jwks: z
    .union([url, z.literal(false)], 'must be an https URL, or false')
    .optional()
    .describe(
      'The keys that check its receipts, where it is another Egret. A `heron` that ends in `/t/{tenant}/heron` implies it, and `false` turns the check off.',
    ),
})

export type AuthorityConfig = z.output<typeof authoritySchema>

export function authorityUrl({ heron }: AuthorityConfig): string {
  return heron.replace(/(?<!\/)\/+$/, '')
}

/** Where the keys that sign the authority's receipts are. Undefined where its receipts cannot be checked. */
export function authorityKeysUrl(config: AuthorityConfig): string | undefined {
  if (config.jwks !== undefined) return config.jwks || undefined
  const tenantUrl = /^(.+\/t\/[^/]+)\/heron$/.exec(authorityUrl(config))?.[1]
  return tenantUrl && `${tenantUrl}/.well-known/jwks.json`
}
