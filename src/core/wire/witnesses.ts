import * as z from 'zod'

export const witnessReportSchema = z.object({
  origin: z.string().describe("The first line of the log's checkpoints."),
  log_key: z.string().describe('The verifier key to give a witness. It stays when signing keys are rotated.'),
  size: z.int().describe('How many records the log holds.'),
  witnesses: z
    .array(
      z.object({
        name: z.string().describe('The name in its key.'),
        url: z.string().describe('Its submission prefix.'),
        key: z.string().describe('Its verifier key.'),
        size: z.int().describe('How many records it has cosigned.'),
        cosigned_at: z.iso.datetime().optional().describe('The time in its latest cosignature.'),
        failure: z
          .string()
          .optional()
          .describe(
            'Why the last try failed: `log_unknown`, `log_key_unknown`, `cosignature_invalid`, `timeout`, `unreachable`, or `http_` and a status. `log_forked` and `log_cut` mean that the witness has seen a log which this one does not continue.',
          ),
        retry_at: z.iso.datetime().optional().describe('After a failure, when it is next asked.'),
      }),
    )
    .describe('Those that the tenant file names.'),
})

export type WitnessReport = z.output<typeof witnessReportSchema>
