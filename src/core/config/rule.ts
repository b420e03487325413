// The shape of one rule, as a tenant file or a template writes it.
import * as z from 'zod'
import { DANGER_KINDS } from '../commands/causes.ts'
import { OTHERWISE } from '../policy/document.ts'
import { DIMENSIONS, FINDINGS, ORIGINS, SOURCES } from '../policy/vocabulary.ts'
import { SENSITIVE_KINDS } from '../sensitive/kinds.ts'
import { duration, identifier } from './fields.ts'

export const MAX_LIST = 2000

export const namePattern = z
  .string()
  .regex(/^[A-Za-z0-9_.:/*-]{1,200}$/, 'must be a name of letters, digits and _ . : / -, with * for any run of them')

/** A list, or its only member. */
function some<T extends z.ZodType>(item: T, what: string): z.ZodUnion<[z.ZodArray<T>, T]> {
  const list = z.array(item).min(1, 'is empty, so the rule can never match').max(MAX_LIST)
  return z.union([list, item], { error: `must be ${what}, or a list of them` })
}

function someOf<const T extends string>(values: readonly T[]): z.ZodOptional<z.ZodType<T | T[], T | T[]>> {
  return some(z.enum(values), `one of ${values.join(', ')}`).optional() as z.ZodOptional<z.ZodType<T | T[], T | T[]>>
}

const patterns = some(namePattern, 'a name, with * for any run of characters').optional()
const operations = someOf([...DIMENSIONS.operation, 'unknown'])
const dataClasses = someOf([...DIMENSIONS.data_class, 'unknown'])
const origins = someOf(ORIGINS)

const earlier = z.union(
  [
    z
      .strictObject({
        operation: operations.describe('An earlier call had one of these operations.'),
        data_class: dataClasses.describe('An earlier call touched one of these kinds of data.'),
        tool: patterns.describe("An earlier call's tool fits one of these patterns."),
      })
      .refine((given) => Object.keys(given).length > 0, 'must name an operation, a data_class or a tool'),
    z.array(namePattern).min(1, 'must name an operation, a data class or a tool').max(MAX_LIST),
    namePattern,
  ],
  { error: 'must be {operation, data_class, tool}, or a list of operations, of data classes or of tools' },
)

const hostPattern = z
  .string()
  .regex(/^(?=.{1,260}$)[A-Za-z0-9*-]+(\.[A-Za-z0-9*-]+)*(:\d+)?$/, 'must be a host such as api.pay.example')
const requestPattern = z
  .string()
  .regex(
    /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|\*) \/[^\s?#{}]{0,500}$/,
    'must be a method and a path, such as POST /v1/orders/*/refund',
  )

const upstreamMatch = z
  .strictObject({
    host: some(hostPattern, 'a host such as api.pay.example').describe(
      "The host in the upstream's URL, on any port unless one is given. Alone, it covers all of the host's tools.",
    ),
    tool: patterns.describe(
      "An MCP server's own name for the tool. Without `request`, every HTTP tool on the host is covered too.",
    ),
    request: some(requestPattern, 'a method and a path, such as POST /v1/orders/*/refund')
      .optional()
      .describe('HTTP tools that could send this method and whole path, such as `POST /v1/orders/*/refund`.'),
  })
  .describe('Tools by where their calls go, whatever the tenant file names them.')

export type UpstreamMatch = z.infer<typeof upstreamMatch>

const matchSchema = z.strictObject({
  tool: patterns.describe("Patterns for the tool's name. An alias in the catalogue also answers to its entry's name."),
  upstream: upstreamMatch
    .optional()
    .describe(
      'Tools by where their calls go, whatever the tenant file names them. It cannot go with `tool`, or in an `allow`.',
    ),
  agent: patterns.describe("Patterns for the agent's name."),
  operation: operations.describe('What the call does.'),
  data_class: dataClasses.describe('The kind of data that it touches.'),
  destination: someOf([...DIMENSIONS.destination, 'unknown']).describe('Where its effect goes.'),
  magnitude: someOf([...DIMENSIONS.magnitude, 'unknown']).describe('How much it acts on.'),
  reversibility: someOf([...DIMENSIONS.reversibility, 'unknown']).describe('Whether it can be undone.'),
  min_source: z
    .enum(SOURCES)
    .optional()
    .describe(
      "How well each of those five must be known, where the rule matches it. From weakest: not at all, from the tool's name, from a model's claim, from the catalogue, or from a signal on the call.",
    ),
  origin: origins.describe(
    "Where the session first met the least trusted address in the call. From most trusted: in the user's request, at your own domains, as a whole value in a result, nowhere, or in a result's running text.",
  ),
  target_origin: origins.describe('The same, among the recipients and payees that it acts on.'),
  link_origin: origins.describe('The same, among the hosts that it reaches.'),
  quoted_origin: origins.describe('The same, among the addresses and phrases that its text repeats.'),
  secret_origin: origins.describe('The same, among the passwords that it gives.'),
  currency: some(z.string().regex(/^[A-Za-z]{3}$/, 'must be three letters'), 'a code such as EUR')
    .optional()
    .describe(
      'Its amount is in one of these currencies, such as `EUR`. An unreadable amount with no single currency meets this in any rule but an `allow`.',
    ),
  amount_over: z
    .number()
    .min(0)
    .optional()
    .describe('Its amount, in minor units such as cents, is greater than this, or is present and unreadable.'),
  count_over: z.int().min(0).optional().describe('It has more recipients, or more records, than this.'),
  after: earlier
    .optional()
    .describe(
      'The session has made such calls, which may have run. Each field needs one of its values, and different calls may supply them. A plain list names operations, data classes or tools.',
    ),
  not_after: earlier.optional().describe('The session has not made such calls. It is written as `after` is.'),
  danger: someOf(DANGER_KINDS).describe('The call has one of these kinds of danger.'),
  contains: someOf(SENSITIVE_KINDS).describe('Its arguments hold one of these kinds of data, at any depth.'),
  finding: someOf(FINDINGS).describe('One of these was found about the call in its session.'),
  unless: someOf(FINDINGS).describe('None of these was found.'),
})

export const approvalSchema = z
  .strictObject({
    approvers: z
      .array(z.string().min(1).max(256))
      .min(1, 'is empty, so nobody could approve')
      .max(200)
      .optional()
      .describe('The people who may answer, by name. Without it, any approver.'),
    quorum: z.int().min(1).max(20).optional().describe('How many of them must approve. By default 1.'),
    expires: duration('100ms', '30d').optional().describe('How long the call waits. By default 30m.'),
    allow_principal: z
      .boolean()
      .optional()
      .describe('Lets the person for whom the call is made approve it. By default `false`.'),
  })
  .refine(({ approvers, quorum = 1 }) => !approvers?.length || quorum <= new Set(approvers).size, {
    path: ['quorum'],
    error: 'is more than the number of approvers, so nothing could be approved',
  })

const sentence = z.string().min(1).max(500)

export const writtenVerdict = z.enum(
  ['allow', 'step_up', 'modify', 'defer', 'deny', 'ALLOW', 'STEP_UP', 'MODIFY', 'DEFER', 'DENY'],
  { error: 'must be allow, step_up, modify, defer or deny' },
)

export const ruleShape = z.strictObject({
  id: identifier
    .refine((id) => id !== OTHERWISE, `is reserved: "${OTHERWISE}" stands for no rule`)
    .describe('Names the rule in verdicts and records.'),
  match: matchSchema.optional().describe('Conditions that must all hold. Without it, the rule matches every call.'),
  when: z
    .string()
    .optional()
    .describe(
      'A CEL expression over `args`, `tool` and `labels` that must also be true. Only its result is recorded. An error in it denies the calls that `match` admits.',
    ),
  verdict: writtenVerdict.describe(
    '`allow` runs the call, `step_up` holds it for a person, `modify` narrows it, `defer` refuses it until the session has done what `not_after` names, and `deny` refuses it.',
  ),
  mode: z
    .enum(['enforce', 'monitor'])
    .optional()
    .describe('With monitor, the rule changes no verdict. What it would have changed is recorded.'),
  reason: sentence.optional().describe('The sentence that the caller is given, in place of the generated one.'),
  overrides: z
    .array(namePattern)
    .max(MAX_LIST)
    .optional()
    .describe('Inherited rules, by id or pattern, that are cancelled where this rule matches.'),
  locked: z
    .boolean()
    .optional()
    .describe('The rule cannot be overridden, and no shadow or break-glass window lifts it.'),
  approval: approvalSchema
    .optional()
    .describe(
      'For `step_up`: who must approve. Where several rules hold a call, the terms of each must be met, within the shortest expiry.',
    ),
  transform: z
    .strictObject({
      note: sentence.optional().describe('What to change, in words.'),
      narrow_destination_to: z
        .enum(DIMENSIONS.destination)
        .optional()
        .describe('The destination that would be allowed.'),
      reduce_magnitude_to: z.enum(DIMENSIONS.magnitude).optional().describe('The magnitude that would be allowed.'),
    })
    .optional()
    .describe('For `modify`: the narrowing that the caller is asked for. Without it, that follows from `match`.'),
  set: z
    .record(z.string().min(1).max(200), z.unknown())
    .optional()
    .describe(
      'For `modify`: new values by argument path, each a constant or `{ cel: "…" }`. The narrowed call is decided once more.',
    ),
  redact: z
    .array(z.enum(SENSITIVE_KINDS))
    .min(1, 'is empty, so nothing would be masked')
    .optional()
    .describe('For modify: the kinds of data to mask in the arguments.'),
})

export type RuleSection = z.infer<typeof ruleShape>
