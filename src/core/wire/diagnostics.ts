import * as z from 'zod'

/** The destination of a queue message that is made to fail, so that it passes through the dead-letter queue. */
export const PROBE = 'probe'

export const bindingsReportSchema = z.object({
  bindings: z
    .array(
      z.object({
        name: z.string().describe("The binding's name."),
        status: z
          .enum(['ok', 'missing', 'failing'])
          .describe('KV is written and read, and each bucket is read. The others are only looked for.'),
      }),
    )
    .describe("Each binding that the Worker needs, with a jurisdiction's bucket where it is bound or has tenants."),
  allows_loopback: z.boolean().describe('Whether `EGRET_ALLOW_LOOPBACK` is set, as only `egret dev` should have it.'),
})

export type BindingsReport = z.output<typeof bindingsReportSchema>
