import * as z from 'zod'
import { DIMENSIONS } from '../policy/vocabulary.ts'
import { identifier } from './fields.ts'
import { namePattern } from './rule.ts'

const MAX_BUDGETS = 100
const MAX_LIST = 2000

const BUDGET_WINDOWS = ['minute', 'hour', 'day', 'month'] as const
export type BudgetWindow = (typeof BUDGET_WINDOWS)[number]

/** A list, or its only member. */
function listOf<T extends z.ZodType>(item: T): z.ZodOptional<z.ZodType<z.output<T>[]>> {
  const list = z.array(item).min(1, 'is empty, so the budget can never apply').max(MAX_LIST)
  return z.preprocess((given) => (typeof given === 'string' ? [given] : given), list).optional()
}

const budgetSchema = z
  .strictObject({
    id: identifier.describe('Names the budget in refusals and records.'),
    match: z
      .strictObject({
        tool: listOf(namePattern).describe("Patterns for the tool's name."),
        agent: listOf(namePattern).describe("Patterns for the agent's name."),
        operation: listOf(z.enum([...DIMENSIONS.operation, 'unknown'])).describe('What the call does.'),
        data_class: listOf(z.enum([...DIMENSIONS.data_class, 'unknown'])).describe('The kind of data that it touches.'),
        destination: listOf(z.enum([...DIMENSIONS.destination, 'unknown'])).describe('Where its effect goes.'),
      })
      .default({})
      .describe('The calls that count. Without it, all do.'),
    per: z
      .enum(['session', 'principal', 'agent', 'tenant'])
      .default('tenant')
      .describe('Who has an allowance of their own. Calls with no principal share one.'),
    calls: z.int().min(0).optional().describe('How many calls are allowed. Give this or `amount`.'),
    amount: z
      .int()
      .min(0)
      .optional()
      .describe('How much money is allowed, in minor units such as cents, for each currency.'),
    currency: z
      .string()
      .regex(/^[A-Za-z]{3}$/, 'must be three letters')
      .optional()
      .describe('Counts only this currency, and amounts that name none.'),
    window: z.enum(BUDGET_WINDOWS).optional().describe('A fixed UTC window. Without one, the budget never resets.'),
  })
  .superRefine(({ calls, amount, currency }, context) => {
    if ((calls === undefined) === (amount === undefined)) {
      context.addIssue({ code: 'custom', message: 'needs exactly one of calls and amount' })
    } else if (currency !== undefined && amount === undefined) {
      context.addIssue({ code: 'custom', path: ['currency'], message: 'goes with amount, not with calls' })
    }
  })

export const budgetsSchema = z
  .array(budgetSchema)
  .max(MAX_BUDGETS)
  .superRefine((budgets, context) => {
    for (const [index, { id }] of budgets.entries()) {
      if (budgets.findIndex((other) => other.id === id) === index) continue
      context.addIssue({ code: 'custom', path: [index, 'id'], message: `"${id}" names an earlier budget` })
    }
  })

export type Budget = z.output<typeof budgetSchema>
