// API keys, secrets and signing keys.
import * as z from 'zod'
import { agentName, duration } from '../config/fields.ts'
import { isSoundPublicKey } from '../crypto/ed25519.ts'
import { ROLES } from '../evidence/record.ts'
import { line, timestamp } from './common.ts'

const keyRole = z.enum(ROLES).exclude(['operator'])
const keyFormat = z.enum(['egret', 'deedglass'])

const signingKey = z.strictObject({
  kid: line(128).optional().describe("Unless given, the first 16 bytes of the public key's SHA-256, in hex."),
  public_key: z
    .string()
    .overwrite((text) => text.replace(/^ed25519:|=$/g, ''))
    .refine(isSoundPublicKey, 'must be an Ed25519 public key of large order: 32 bytes in base64url'),
})

export const keyRequestSchema = z
  .strictObject({
    role: keyRole,
    name: line(256).describe("For an agent's key, the agent. For an approver's, the person."),
    signing_key: signingKey.optional().describe("Checks this holder's statements and intents."),
    states_request: z
      .boolean()
      .optional()
      .describe("Lets an agent's key state the user's request in its own sessions, as `egret hook` does."),
    expires_at: timestamp.nullish(),
    expires_in: duration('1ms', '3650d').optional(),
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
  id: z.string(),
  role: keyRole,
  name: z.string(),
  format: keyFormat,
  prefix: z.string().describe("The key's first characters, which are not secret."),
  signing_key: z.object({ kid: z.string(), public_key: z.string() }).optional(),
  states_request: z.literal(true).optional(),
  created_at: timestamp,
  expires_at: timestamp.nullable(),
  revoked_at: timestamp.nullable(),
})

export const newKeySchema = keySchema.extend({ key: z.string().describe('Shown only this once.') })

export const whoamiSchema = z.object({
  tenant: z.string().describe('The slug.'),
  tenant_id: z.string(),
  role: z.enum(ROLES),
  name: z.string(),
  via: z.enum(['operator', 'key', 'jwt', 'session_token']),
  key_id: z.string().optional(),
  agent: z.string().optional(),
  session: z.string().optional(),
  principal: z.string().optional(),
  states_request: z.literal(true).optional().describe("This agent's key may state the user's request."),
  expires_at: timestamp.nullable(),
})

export const secretRequestSchema = z.strictObject({ value: z.string().min(1, 'must not be empty').max(16_384) })
export const secretSchema = z.object({ name: z.string(), updated_at: timestamp })

export const keySetSchema = z.object({
  tenant: z.string(),
  keys: z.array(
    z.object({
      kty: z.literal('OKP'),
      crv: z.literal('Ed25519'),
      alg: z.literal('EdDSA'),
      use: z.literal('sig'),
      kid: z.string(),
      x: z.string(),
      created_at: timestamp,
      retired_at: timestamp.optional(),
      revoked_at: timestamp.optional(),
    }),
  ),
})

export type KeyRequest = z.output<typeof keyRequestSchema>
export type KeyView = z.output<typeof keySchema>
export type NewKey = z.output<typeof newKeySchema>
export type Whoami = z.output<typeof whoamiSchema>
export type SecretView = z.output<typeof secretSchema>
