// Field schemas shared by the tenant file and the API.
import * as z from 'zod'
import { DIGEST } from '../crypto/hash.ts'
import { DURATION, durationMs } from '../duration.ts'
import { AGENT_NAME, RULE_ID, TOOL_NAME } from '../names.ts'

const NAME_CHARACTERS = 'letters, digits and _ . : / -, starting with a letter or digit'

export const toolName = z.string().regex(TOOL_NAME, `must be 1 to 200 ${NAME_CHARACTERS}`)
export const agentName = z.string().regex(AGENT_NAME, `must be 1 to 64 ${NAME_CHARACTERS}`)
export const identifier = z.string().regex(RULE_ID, `must be 1 to 64 ${NAME_CHARACTERS}`)
export const digest = z.string().regex(DIGEST, 'must be "sha256:" and 64 lower-case hex digits')

/** Names one of the tenant's secrets, so that its value stays out of the file. */
export const secretRef = z.strictObject({
  secret: identifier.describe('The name of the secret, as given to `egret secrets set`.'),
})

export function duration(min: string, max: string): z.ZodString {
  return z
    .string()
    .regex(DURATION, { error: 'must be a whole number and a unit: 500ms, 30s, 30m, 12h or 90d', abort: true })
    .refine((text) => durationMs(text) >= durationMs(min) && durationMs(text) <= durationMs(max), {
      error: `must be between ${min} and ${max}`,
    })
}
