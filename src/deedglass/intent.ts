// Deedglass's signed intent, and the digests that its wire takes of a request.
import * as z from 'zod'
import { DIGEST, type Digest, hashCanonical } from '../core/crypto/hash.ts'
import {
  checkSigned,
  type IntentFormat,
  instantSchema,
  invalidIntent,
  nonceSchema,
  openIntent,
  type Vouched,
} from '../core/intent/check.ts'
import { kidOf } from '../core/intent/keys.ts'
import type { JsonObject } from '../core/json/value.ts'
import { idPattern, REF, TOOL } from './grammar.ts'

export const ON_BEHALF_OF_HEADER = 'Deedglass-On-Behalf-Of'
export const SESSION_HEADER = 'Deedglass-Session'

export const DEEDGLASS_INTENT: IntentFormat<Intent> = {
  header: 'Deedglass-Intent',
  tag: 'deedglass/intent/v1\n',
  maxBytes: 2048,
  version: 'deedglass.intent/1',
  members: z.object({
    org: z.string().regex(idPattern('org')),
    agent: z.string().regex(idPattern('agt')),
    kid: z.string().regex(/^[0-9a-f]{32}$/),
    tool: z.string().regex(TOOL),
    args_digest: z.string().regex(DIGEST),
    nonce: nonceSchema,
    iat: instantSchema,
    exp: instantSchema,
    on_behalf_of: z.string().regex(REF).optional(),
    session: z.string().regex(REF).optional(),
  }),
}

/** Whom a call is for, and in which session. */
export interface Refs {
  on_behalf_of?: string
  session?: string
}

interface Intent extends Refs {
  org: string
  agent: string
  kid: string
  tool: string
  args_digest: Digest
  nonce: string
  iat: number
  exp: number
}

export interface ReceivedCall {
  org: string
  agent: string
  tool: string
  args: JsonObject
  /** As the headers give them. */
  refs: Refs
  publicKey: string | undefined
  now: number
}

/** The refs that the intent signed stand in for headers that were not sent. */
export async function verifyDeedglassIntent(header: string, call: ReceivedCall): Promise<Vouched & { refs: Refs }> {
  const opened = openIntent(DEEDGLASS_INTENT, header)
  const { org, agent, args_digest, on_behalf_of, session } = opened.intent
  if (org !== call.org) throw invalidIntent('org', "is for another org than this API key's.")
  if (agent !== call.agent) throw invalidIntent('agent', "is for another agent than this API key's.")
  const { publicKey, refs } = call
  const key = publicKey === undefined ? undefined : { kid: await kidOf(publicKey), publicKey }
  const vouched = await checkSigned(opened, { ...call, key })
  if (args_digest !== hashCanonical(call.args)) throw invalidIntent('args_digest', 'is for other arguments.')
  if ((refs.on_behalf_of ?? on_behalf_of) !== on_behalf_of)
    throw invalidIntent(ON_BEHALF_OF_HEADER, 'does not name this person.')
  if ((refs.session ?? session) !== session) throw invalidIntent(SESSION_HEADER, 'does not name this session.')
  return { ...vouched, refs: { on_behalf_of, session } }
}

export function requestDigest(request: {
  tool: string
  args: JsonObject
  mode: string
  tool_digest?: Digest | null
}): Digest {
  const { tool, args, mode, tool_digest = null } = request
  return hashCanonical({ tool, args, mode, tool_digest })
}

/** What an idempotency key is bound to. */
export function requestFingerprint(request_digest: Digest, { on_behalf_of, session }: Refs): Digest {
  return hashCanonical({ request_digest, on_behalf_of: on_behalf_of ?? null, session: session ?? null })
}
