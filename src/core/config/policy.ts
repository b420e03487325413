// The `policy` section of a tenant file, and an operator's template. A parsed section reads as it was written.
import * as z from 'zod'
import { ruleFaults } from '../policy/lint.ts'
import { DIMENSIONS, ENGINES } from '../policy/vocabulary.ts'
import { MAX_LIST, ruleShape } from './rule.ts'

const MAX_RULES = 5000

const PRESET_NAMES = ['default', 'strict', 'none'].flatMap((name) => [name, ...ENGINES.map((v) => `${name}@${v}`)])
export const TEMPLATE_REF: RegExp = /^([A-Za-z0-9][A-Za-z0-9_.-]{0,63})@([1-9]\d{0,8})$/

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
  rules: rulesSchema
    .optional()
    .describe(
      'Your own rules. Their order never matters. Of those that match a call, the strictest wins: `deny`, `defer`, `modify`, `step_up`, `allow`.',
    ),
  otherwise: z
    .enum(['step_up', 'deny', 'STEP_UP', 'DENY'], { error: 'must be step_up or deny' })
    .optional()
    .describe(
      'The verdict where no rule matches. Stating it also has it decide the tools of unknown operation, which `default` allows.',
    ),
  verbs: z
    .partialRecord(z.enum(DIMENSIONS.operation), words)
    .optional()
    .describe(
      "More words that give a tool's operation by its name, as in `{ delete: [zap] }`. Each list is under `read`, `write`, `send`, `delete` or `execute`.",
    ),
  bulk_over: z
    .strictObject({
      recipients: threshold.describe('A number of recipients, by default 20.'),
      records: threshold.describe('A number of records, by default 50.'),
      amount: threshold.describe('An amount in minor units, by default 1,000,000.'),
    })
    .optional()
    .describe("The sizes above which a call's magnitude is `bulk`."),
}

export const policySchema = z.strictObject({
  extends: z
    .string()
    .refine(
      (name) => PRESET_NAMES.some((preset) => preset === name) || TEMPLATE_REF.test(name),
      'must be default, strict, none, or a preset or a template and its version, such as default@2 or baseline@2',
    )
    .optional()
    .describe(
      "The rules to start from: the preset `default`, `strict` or `none`, or an operator's template such as `baseline@2`. A preset may name its version, as in `default@2`. By default, `default`.",
    ),
  ...shared,
})

export type PolicySection = z.infer<typeof policySchema>
/** A template's `policy`, with its values filled in. */
export type Template = PolicySection
