// A contract's `read_back`: the read that confirms a call's effect.
import * as z from 'zod'
import { isJsonObject } from '../json/value.ts'
import { expressionFault, expressionIn } from '../reduce/cel.ts'
import { duration, toolName } from './fields.ts'

/** What a read-back's CEL has besides a rule's variables: before the read, and after it. */
export const BEFORE_READ: readonly string[] = ['action', 'result']
export const AFTER_READ: readonly string[] = [...BEFORE_READ, 'answer']
export const ABSENT = 'absent'

/** The CEL in one of the read's arguments, or null for a constant. */
export function readExpressionIn(value: unknown): string | null {
  return typeof value === 'string' && /\b(result|action)[.[]/.test(value) ? value : expressionIn(value)
}

function checkArguments(value: unknown, path: string[], context: z.RefinementCtx): void {
  const source = readExpressionIn(value)
  const message = source === null ? null : expressionFault(source, undefined, BEFORE_READ)
  if (message) context.addIssue({ code: 'custom', path, message })
  if (source !== null || !(isJsonObject(value) || Array.isArray(value))) return
  for (const [name, member] of Object.entries(value)) checkArguments(member, [...path, name], context)
}

function checkCondition(source: string, context: z.RefinementCtx): void {
  const fault = expressionFault(source, 'bool', AFTER_READ)
  if (fault) context.addIssue(fault)
}

export const readBackSchema = z
  .strictObject({
    tool: toolName.describe("An upstream's tool. It is called only where the call is classified as a read."),
    args: z
      .record(z.string(), z.unknown())
      .superRefine((args, context) => {
        for (const [name, value] of Object.entries(args)) checkArguments(value, [name], context)
      })
      .optional()
      .describe(
        'Its arguments. A value at any depth is CEL where it is `{cel: "…"}` or text that reads `args.`, `result.` or `action.`, and otherwise a constant. `result` is null where the answer was lost.',
      ),
    expect: z
      .string()
      .superRefine((source, context) => {
        if (source !== ABSENT) checkCondition(source, context)
      })
      .describe(
        "CEL that is true where the call took effect, in which `answer` is the read's result. For a deletion, write `absent`.",
      ),
    absent_when: z
      .string()
      .superRefine(checkCondition)
      .optional()
      .describe(
        'CEL over the `answer` of a read that failed: true where it says that there is no such thing. HTTP 404 and 410 always do.',
      ),
    attempts: z.int().min(1).max(10).default(5).describe('The most reads that are made for one call.'),
    delay: duration('1ms', '10m')
      .default('2s')
      .describe('The wait before the first read. Each later wait is twice as long, up to an hour.'),
  })
  .describe("A read that confirms the call's effect afterwards, and settles an `unknown` outcome.")

export type ReadBackContract = z.infer<typeof readBackSchema>
