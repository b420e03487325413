// API keys, secrets and signing keys.
import * as z from 'zod'
import { agentName, duration } from '../config/fields.ts'
import { isSoundPublicKey } from '../crypto/ed25519.ts'
import { ROLES } from '../evidence/record.ts'
import { line, timestamp } from './common.ts'

const keyRole = z.enum(ROLES).exclude(['operator']).describe('What the key may do.')
const keyFormat = z
  .enum(['egret', 'deedglass'])
  .describe('`deedglass` gives the key the `dg_live_` shape that the Deedglass SDK demands.')

const signingKey = z.strictObject({
  kid: line(128).optional().describe("Unless given, the first 16 bytes of the public key's SHA-256, in hex."),
  public_key: z
    .string()
    .overwrite((text) => text.replace(/^ed25519:|=$/g, ''))
    .refine(isSoundPublicKey, 'must be an Ed25519 public key of large order: 32 bytes in base64url')
    .describe('An Ed25519 public key: 32 bytes in base64url. One of small order is refused.'),
})

export const keyRequestSchema = z
  .strictObject({
    role: keyRole,
    name: line(256).describe(
      "For an agent's key, the agent: up to 64 letters, digits and `_ . : / -`. For an approver's, the person.",
    ),
    signing_key: signingKey.optional().describe("Checks this holder's statements and intents."),
    states_request: z
      .boolean()
      .optional()
      .describe("Lets an agent's key state the user's request in its own sessions, as `egret hook` does."),
    expires_at: timestamp
      .nullish()
      .describe('When the key ends. Without this or `expires_in`, it lasts until it is revoked.'),
    expires_in: duration('1ms', '3650d').optional().describe('How long the key lasts.'),
    format: keyFormat.default('egret'),
  })
  .superRefine((key, context) => {
    const fault = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message })
    if (key.expires_at && key.expires_in) fault('expires_in', 'and expires_at exclude each other')
    if (key.states_request && key.role !== 'agent') fault('states_request', 'applies only to the role agent')
    const issue = key.role === 'agent' ? agentName.safeParse(key.name).error?.issues[0] : undefined
    if (issue) fault('name', `names the agent, so it ${issue.message}`)
  })

export const keySchema = z.object({
  id: z.string().describe("The key's id, by which it is revoked."),
  role: keyRole,
  name: z.string().describe('The agent or the person that holds it.'),
  format: keyFormat,
  prefix: z.string().describe("The key's first characters, which are not secret."),
  signing_key: z
    .object({
      kid: z.string().describe('Its id.'),
      public_key: z.string().describe('The Ed25519 public key, in base64url.'),
    })
    .optional()
    .describe("Checks this holder's statements and intents."),
  states_request: z.literal(true).optional().describe("This agent's key may state the user's request."),
  created_at: timestamp.describe('When it was made.'),
  expires_at: timestamp.nullable().describe('When it ends. Null for never.'),
  revoked_at: timestamp.nullable().describe('When it was revoked. Null if it was not.'),
})

export const newKeySchema = keySchema.extend({ key: z.string().describe('The key itself, shown only this once.') })

export const whoamiSchema = z.object({
  tenant: z.string().describe("The tenant's slug: its name in URLs."),
  tenant_id: z.string().describe("The tenant's id, which never changes."),
  role: z.enum(ROLES).describe('What the credential may do.'),
  name: z.string().describe('Who holds it.'),
  via: z.enum(['operator', 'key', 'jwt', 'session_token']).describe('The kind of credential.'),
  key_id: z.string().optional().describe('The API key, or the one that issued the token.'),
  agent: z.string().optional().describe('The agent that it stands for.'),
  session: z.string().optional().describe('The session that a session token is bound to.'),
  principal: z.string().optional().describe('The person that it acts for.'),
  states_request: z.literal(true).optional().describe("This agent's key may state the user's request."),
  expires_at: timestamp.nullable().describe('When it ends. Null for never.'),
})

export const secretRequestSchema = z.strictObject({
  value: z.string().min(1, 'must not be empty').max(16_384).describe('The secret. It is stored encrypted.'),
})
export const secretSchema = z.object({
  name: z.string().describe("The secret's name."),
  updated_at: timestamp.describe('When it was last set.'),
})

export const keySetSchema = z.object({
  tenant: z.string().describe("The tenant's id."),
  keys: z
    .array(
      z.object({
        kty: z.literal('OKP').describe("The key's type."),
        crv: z.literal('Ed25519').describe('Its curve.'),
        alg: z.literal('EdDSA').describe('Its algorithm.'),
        use: z.literal('sig').describe('What it is for.'),
        kid: z.string().describe('Its id, which a signature names.'),
        x: z.string().describe('The public key, in base64url.'),
        created_at: timestamp.describe('When it was made.'),
        retired_at: timestamp.optional().describe('When it stopped signing. What it signed before still verifies.'),
        revoked_at: timestamp.optional().describe('When it was revoked. Nothing that it signed verifies.'),
      }),
    )
    .describe('Its signing keys, as JWKs.'),
})

export type KeyRequest = z.output<typeof keyRequestSchema>
export type KeyView = z.output<typeof keySchema>
export type NewKey = z.output<typeof newKeySchema>
export type Whoami = z.output<typeof whoamiSchema>
export type SecretView = z.output<typeof secretSchema>
