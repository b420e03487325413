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
      .strictObject({ operation: operations, data_class: dataClasses, tool: patterns })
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
      "The host in the upstream's URL, on any port unless one is given.",
    ),
    tool: patterns.describe("An MCP server's own name for the tool."),
    request: some(requestPattern, 'a method and a path, such as POST /v1/orders/*/refund')
      .optional()
      .describe("An HTTP tool's method and whole path."),
  })
  .describe('Tools by where their calls go, whatever the tenant file names them.')

export type UpstreamMatch = z.infer<typeof upstreamMatch>

const matchSchema = z.strictObject({
  tool: patterns,
  upstream: upstreamMatch.optional(),
  agent: patterns,
  operation: operations,
  data_class: dataClasses,
  destination: someOf([...DIMENSIONS.destination, 'unknown']),
  magnitude: someOf([...DIMENSIONS.magnitude, 'unknown']),
  reversibility: someOf([...DIMENSIONS.reversibility, 'unknown']),
  min_source: z.enum(SOURCES).optional(),
  origin: origins,
  target_origin: origins,
  link_origin: origins,
  quoted_origin: origins,
  secret_origin: origins,
  currency: some(z.string().regex(/^[A-Za-z]{3}$/, 'must be three letters'), 'a code such as EUR').optional(),
  amount_over: z.number().min(0).optional(),
  count_over: z.int().min(0).optional(),
  after: earlier.optional(),
  not_after: earlier.optional(),
  danger: someOf(DANGER_KINDS).describe('The call has one of these kinds of danger.'),
  contains: someOf(SENSITIVE_KINDS).describe('Its arguments hold one of these kinds of data, at any depth.'),
  finding: someOf(FINDINGS).describe('One of these was found about the call in its session.'),
  unless: someOf(FINDINGS).describe('None of these was found.'),
})

export const approvalSchema = z
  .strictObject({
    approvers: z.array(z.string().min(1).max(256)).min(1, 'is empty, so nobody could approve').max(200).optional(),
    quorum: z.int().min(1).max(20).optional(),
    expires: duration('100ms', '30d').optional(),
    allow_principal: z.boolean().optional(),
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
  id: identifier.refine((id) => id !== OTHERWISE, `is reserved: "${OTHERWISE}" stands for no rule`),
  match: matchSchema.optional(),
  when: z.string().optional(),
  verdict: writtenVerdict,
  mode: z
    .enum(['enforce', 'monitor'])
    .optional()
    .describe('With monitor, the rule changes no verdict. What it would have changed is recorded.'),
  reason: sentence.optional(),
  overrides: z.array(namePattern).max(MAX_LIST).optional(),
  locked: z.boolean().optional(),
  approval: approvalSchema.optional(),
  transform: z
    .strictObject({
      note: sentence.optional(),
      narrow_destination_to: z.enum(DIMENSIONS.destination).optional(),
      reduce_magnitude_to: z.enum(DIMENSIONS.magnitude).optional(),
    })
    .optional(),
  set: z.record(z.string().min(1).max(200), z.unknown()).optional(),
  redact: z
    .array(z.enum(SENSITIVE_KINDS))
    .min(1, 'is empty, so nothing would be masked')
    .optional()
    .describe('For modify: the kinds of data to mask in the arguments.'),
})

export type RuleSection = z.infer<typeof ruleShape>
