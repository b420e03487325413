// The `intents` section of a tenant file: which agents must sign their calls.
import * as z from 'zod'
import { namePattern } from './rule.ts'

const MAX_PATTERNS = 5000

export const intentsSchema = z.strictObject({
  required: z
    .array(namePattern)
    .max(MAX_PATTERNS)
    .default([])
    .describe('Agents whose calls are refused without a signed intent. `*` is any run of characters.'),
})

export type IntentsSection = z.output<typeof intentsSchema>
