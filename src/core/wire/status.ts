import * as z from 'zod'

export const statusReportSchema = z.object({
  log: z
    .object({
      size: z.int().describe('How many records it has.'),
      root: z.string().describe('The root hash of its Merkle tree.'),
      archived: z.int().describe('How many of the records have moved to the bucket.'),
      forks: z.int().describe('Chains that offered a record which disagrees with the log. Anything but 0 is a fault.'),
    })
    .describe("The tenant's log."),
  delivery: z
    .array(
      z.object({
        destination: z.string().describe('Its name.'),
        host: z.string().optional().describe('Its host, unless its URL is a secret.'),
        lag_seconds: z
          .number()
          .describe('The age of the oldest overdue record. 0 where none is more than a few seconds old.'),
        chains_behind: z.int().describe('How many chains, one for each session, have overdue records.'),
        dead_letters: z
          .int()
          .describe('Messages that the queue gave up on. Their chains send them again by themselves.'),
        last_dead_letter_at: z.iso.datetime().optional().describe('When the queue last gave up on one.'),
        disabled: z
          .literal(true)
          .optional()
          .describe('The endpoint answered 410, and its events are dropped until the tenant is next changed.'),
        paused_until: z.iso.datetime().optional().describe("The time that the endpoint's Retry-After named."),
      }),
    )
    .describe('Each place that records are sent to.'),
})

export type StatusReport = z.output<typeof statusReportSchema>

export const budgetUseSchema = z.object({
  budget: z.string().describe("The budget's id."),
  holder: z.string().describe('`tenant`, or `agent:` and a name, or `principal:` or `session:` and a pseudonym.'),
  unit: z.string().describe('`calls`, or a currency, counted in its minor unit.'),
  used: z.number().describe('How much is used in the present window.'),
  limit: z.number().describe('How much is allowed.'),
  resets_at: z.iso.datetime().optional().describe('When the window ends.'),
})

export type BudgetUseView = z.output<typeof budgetUseSchema>
