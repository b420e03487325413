// What the door's routes share: reading a body, and checking a vendor's signature.
import type * as z from 'zod'
import { createVerifier, verifyText } from '../../core/crypto/ed25519.ts'
import { mendSurrogates } from '../../core/json/mend.ts'
import { parseJson } from '../../core/json/parse.ts'
import { MAX_ARGS_DEPTH } from '../../core/limits.ts'
import { validate } from '../../core/validate.ts'
import type { WireSignature } from '../../core/wire/heron.ts'
import type { Caller } from '../../tenancy/caller.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import type { Visit } from '../reach.ts'

export interface HeronVisit extends Visit {
  request: Request
  waitUntil: WaitUntil
}

/** Heron's SDK sends text that was cut inside a character as it is. The half becomes U+FFFD, which can be recorded. */
export function parseBody<Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> {
  return validate(schema, parseJson(mendSurrogates(text), MAX_ARGS_DEPTH + 1, 'doubles'))
}

/** Whether the signing key that is registered with the caller's API key signed this text. */
export async function isSignedBy({ signingKey }: Caller, text: string, signature: WireSignature): Promise<boolean> {
  if (signingKey?.kid !== signature.kid || signature.alg !== 'Ed25519') return false
  return verifyText(await createVerifier(signingKey.publicKey), text, signature.value)
}

/** An action has one decision and one receipt on this wire, so their ids follow from its own. */
export function idBeside(action: string, prefix: 'dec' | 'rcp'): string {
  return action.replace(/^act/, prefix)
}
