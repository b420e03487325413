// The `redact` section of a tenant file.
import * as z from 'zod'
import { SENSITIVE_KINDS } from '../sensitive/kinds.ts'
import { namePattern } from './rule.ts'

const MAX_ENTRIES = 1000

const tools = z.union([z.array(namePattern).min(1, 'is empty, so it can never match').max(MAX_ENTRIES), namePattern], {
  error: 'must be a name with * for any run of characters, or a list of them',
})

export const redactSchema = z
  .array(
    z.strictObject({
      match: z
        .strictObject({ tool: tools.optional().describe("Patterns for the tool's name.") })
        .optional()
        .describe('The tools whose results are masked. Without it, all of them.'),
      results: z
        .array(z.enum(SENSITIVE_KINDS, { error: `must be one of ${SENSITIVE_KINDS.join(', ')}` }))
        .min(1, 'is empty, so nothing would be masked')
        .describe('The kinds to mask in results and error messages.'),
    }),
  )
  .max(MAX_ENTRIES)
  .describe('Secrets and personal data to mask before the model sees them. Every entry that matches counts.')

export type RedactSection = z.output<typeof redactSchema>
