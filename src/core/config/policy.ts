// The `policy` section of a tenant file, and an operator's template. A parsed section reads as it was written.
import * as z from 'zod'
import { DANGER_KINDS } from '../commands/causes.ts'
import { OTHERWISE } from '../policy/document.ts'
import { ruleFaults } from '../policy/lint.ts'
import { DIMENSIONS, ENGINES, FINDINGS, ORIGINS, SOURCES } from '../policy/vocabulary.ts'
import { SENSITIVE_KINDS } from '../sensitive/kinds.ts'
import { duration, identifier } from './fields.ts'

const MAX_RULES = 5000
const MAX_LIST = 2000

const PRESET_NAMES = ['default', 'strict', 'none'].flatMap((name) => [name, ...ENGINES.map((v) => `${name}@${v}`)])
export const TEMPLATE_REF: RegExp = /^([A-Za-z0-9][A-Za-z0-9_.-]{0,63})@([1-9]\d{0,8})$/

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

const ruleShape = z.strictObject({
  id: identifier.refine((id) => id !== OTHERWISE, `is reserved: "${OTHERWISE}" stands for no rule`),
  match: matchSchema.optional(),
  when: z.string().optional(),
  verdict: z.enum(['allow', 'step_up', 'modify', 'defer', 'deny', 'ALLOW', 'STEP_UP', 'MODIFY', 'DEFER', 'DENY'], {
    error: 'must be allow, step_up, modify, defer or deny',
  }),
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

const ruleSchema = ruleShape.superRefine((rule, context) => {
  for (const fault of ruleFaults(rule)) context.addIssue({ code: 'custom', ...fault })
})

const rulesSchema = z
  .array(ruleSchema)
  .max(MAX_RULES)
  .superRefine((rules, context) => {
    const ids = new Set<string>()
    for (const [at, { id }] of rules.entries()) {
      if (ids.has(id)) context.addIssue({ code: 'custom', path: [at, 'id'], message: `"${id}" names an earlier rule` })
      ids.add(id)
    }
  })

const words = z.array(z.string().regex(/^[a-z0-9]{1,40}$/, 'must be one lower-case word')).max(MAX_LIST)
const threshold = z.number().min(0).optional()

const shared = {
  rules: rulesSchema.optional(),
  otherwise: z.enum(['step_up', 'deny', 'STEP_UP', 'DENY'], { error: 'must be step_up or deny' }).optional(),
  verbs: z.partialRecord(z.enum(DIMENSIONS.operation), words).optional(),
  bulk_over: z.strictObject({ recipients: threshold, records: threshold, amount: threshold }).optional(),
}

export const policySchema = z.strictObject({
  extends: z
    .string()
    .refine(
      (name) => PRESET_NAMES.some((preset) => preset === name) || TEMPLATE_REF.test(name),
      'must be default, strict, none, or a preset or a template and its version, such as default@2 or baseline@2',
    )
    .optional(),
  ...shared,
})

export const templateSchema = z.strictObject({ extends: z.enum(PRESET_NAMES).optional(), ...shared })

export type PolicySection = z.infer<typeof policySchema>
export type Template = z.infer<typeof templateSchema>
