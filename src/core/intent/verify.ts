// Checks an `Egret-Intent` header against the call that it came with.
import * as z from 'zod'
import { DIGEST, hashCanonical } from '../crypto/hash.ts'
import type { JsonObject } from '../json/value.ts'
import { TOOL_NAME } from '../names.ts'
import {
  checkSigned,
  type IntentFormat,
  instantSchema,
  invalidIntent,
  nonceSchema,
  openIntent,
  type SigningKey,
  type Vouched,
} from './check.ts'
import { INTENT_HEADER, INTENT_TAG, type Intent } from './sign.ts'

export interface ReceivedCall {
  tenant: string
  /** Absent where a platform leaves it to the session, which the intent names. */
  agent?: string
  tool: string
  args: JsonObject
  session?: string
  principal?: string
  key: SigningKey | undefined
  now: number
}

const FORMAT: IntentFormat<Omit<Intent, 'v'>> = {
  header: INTENT_HEADER,
  tag: INTENT_TAG,
  maxBytes: 6 * 1024,
  version: 1,
  members: z.object({
    tenant: z.string(),
    agent: z.string(),
    kid: z.string(),
    tool: z.string().regex(TOOL_NAME),
    args_hash: z.string().regex(DIGEST),
    session: z.string().nullable(),
    principal: z.string().nullable(),
    nonce: nonceSchema,
    iat: instantSchema,
    exp: instantSchema,
  }),
}

/** Throws `intent_invalid`, whose `param` names the member at fault. */
export async function verifyIntent(header: string, call: ReceivedCall): Promise<Vouched & { agent: string }> {
  const opened = openIntent(FORMAT, header)
  const { tenant, agent, args_hash, session, principal } = opened.intent
  if (tenant !== call.tenant) throw invalidIntent('tenant', 'is for another tenant. Give the tenant_id of whoami.')
  if (agent !== (call.agent ?? agent)) throw invalidIntent('agent', 'is for another agent.')
  const vouched = await checkSigned(opened, call)
  if (args_hash !== hashCanonical(call.args)) throw invalidIntent('args_hash', 'is for other arguments.')
  if (session !== (call.session ?? null)) throw invalidIntent('session', 'is for another session.')
  if (principal !== (call.principal ?? null)) throw invalidIntent('principal', 'is for another principal.')
  return { ...vouched, agent }
}
