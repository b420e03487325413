// The `tests` section of a tenant file: calls, each with the verdict that the file must give it.
import * as z from 'zod'
import { statedSignalsSchema } from '../reduce/signals.ts'
import { agentName, identifier, toolName } from './fields.ts'
import { writtenVerdict } from './rule.ts'

const MAX_TESTS = 1000
const MAX_EARLIER_CALLS = 50
const MAX_EARLIER_CALLS_IN_ALL = 4000

const object = z.record(z.string(), z.unknown())

const call = {
  tool: toolName.describe("The tool's name, such as shop.refund."),
  args: object.optional().describe('Its arguments.'),
}

const earlierCall = z.strictObject({ ...call, result: z.unknown().optional().describe('What the tool gave back.') })

const testSchema = z.strictObject({
  name: z.string().min(1).max(200).optional().describe('What the test shows. A failure is reported under it.'),
  ...call,
  agent: agentName.optional().describe('The agent that calls. Without it, one named "agent".'),
  labels: object.optional().describe("The principal's labels."),
  signals: statedSignalsSchema.optional().describe('The signals that a platform states about the call.'),
  request: z.string().optional().describe('What the user asked for.'),
  earlier: z
    .array(earlierCall)
    .max(MAX_EARLIER_CALLS)
    .optional()
    .describe('The calls that ran before it in its session, oldest first.'),
  expect: writtenVerdict.describe('The verdict that the call must get.'),
  rule: identifier.optional().describe('The rule that must give that verdict, or "otherwise" for none.'),
})

export const testsSchema = z
  .array(testSchema)
  .max(MAX_TESTS)
  .refine(
    (tests) => tests.flatMap(({ earlier = [] }) => earlier).length <= MAX_EARLIER_CALLS_IN_ALL,
    `must have at most ${MAX_EARLIER_CALLS_IN_ALL} earlier calls in all`,
  )

export type PolicyTest = z.output<typeof testSchema>
