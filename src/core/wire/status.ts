import * as z from 'zod'

export const statusReportSchema = z.object({
  log: z.object({
    size: z.int(),
    root: z.string(),
    archived: z.int().describe('How many of the records have moved to the bucket.'),
    forks: z.int().describe('Chains that offered a record which disagrees with the log. Anything but 0 is a fault.'),
  }),
  delivery: z.array(
    z.object({
      destination: z.string(),
      host: z.string().optional(),
      lag_seconds: z
        .number()
        .describe('The age of the oldest overdue record. 0 where none is more than a few seconds old.'),
      chains_behind: z.int(),
      dead_letters: z.int().describe('Messages that the queue gave up on. Their chains send them again by themselves.'),
      last_dead_letter_at: z.iso.datetime().optional(),
      disabled: z
        .literal(true)
        .optional()
        .describe('The endpoint answered 410, and its events are dropped until the tenant is next changed.'),
      paused_until: z.iso.datetime().optional().describe("The time that the endpoint's Retry-After named."),
    }),
  ),
})

export type StatusReport = z.output<typeof statusReportSchema>

export const budgetUseSchema = z.object({
  budget: z.string(),
  holder: z.string().describe('`tenant`, or `agent:` and a name, or `principal:` or `session:` and a pseudonym.'),
  unit: z.string().describe('`calls`, or a currency, counted in its minor unit.'),
  used: z.number(),
  limit: z.number(),
  resets_at: z.iso.datetime().optional(),
})

export type BudgetUseView = z.output<typeof budgetUseSchema>
