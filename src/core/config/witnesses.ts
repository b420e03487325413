// The `witnesses` section of a tenant file.
import * as z from 'zod'
import { parseWitnessKey, WITNESS_KEY_FAULT } from '../evidence/cosignature.ts'
import { baseUrl } from './endpoint.ts'

export const MAX_WITNESSES = 16

const witnessSchema = z.strictObject({
  url: baseUrl
    .refine((url) => !/\/add-checkpoint\/?$/.test(url), 'must be the submission prefix, without /add-checkpoint')
    .describe("The witness's submission prefix. `/add-checkpoint` is added to it."),
  key: z
    .string()
    .trim()
    .refine((key) => parseWitnessKey(key) !== null, WITNESS_KEY_FAULT)
    .describe(
      "The witness's Ed25519 verifier key, as `name+hexid+base64`. While it changes keys, list it once for each.",
    ),
})

export const witnessesSchema = z
  .array(witnessSchema)
  .max(MAX_WITNESSES)
  .superRefine((witnesses, context) => {
    const keys = witnesses.map(({ key }) => parseWitnessKey(key)?.publicKey)
    for (const [at, key] of keys.entries()) {
      if (key && keys.indexOf(key) < at)
        context.addIssue({ code: 'custom', message: 'is listed twice', path: [at, 'key'] })
    }
  })
  .describe("Witnesses of C2SP's `tlog-witness` protocol, which cosign the log's checkpoints.")

export type Witness = z.output<typeof witnessSchema>
