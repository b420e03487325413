// The sections of a tenant file that say how calls are read: perimeter, unwrap, catalogue and contracts.
import * as z from 'zod'
import { catalogueConflicts } from '../policy/catalogue.ts'
import { asciiDomain } from '../reduce/anchors.ts'
import { expressionFault, expressionIn } from '../reduce/cel.ts'
import { dimensionSignalsSchema } from '../reduce/signals.ts'
import { toolName } from './fields.ts'
import { readBackSchema } from './read-back.ts'
import { namePattern } from './rule.ts'

const MAX_TOOLS = 10_000
const MAX_LIST = 2000

const name = z.string().min(1).max(200)
const names = z.array(name).max(MAX_LIST)
const unit = z.enum(['minor', 'major'], { error: 'must be minor (cents) or major (dollars, euros)' })

const domains = z
  .array(
    z
      .string()
      .refine(
        (entry) =>
          /^@?[\p{L}\p{N}\p{M}_-]+(\.[\p{L}\p{N}\p{M}_-]+)*\.?$/u.test(entry) && asciiDomain(entry.replace('@', '')),
        'must be a domain such as acme.example, which covers its subdomains',
      ),
  )
  .max(MAX_LIST)

export const perimeterSchema = z.strictObject({
  domains: domains.optional(),
  by_label: z.record(name, z.record(name, domains)).optional(),
  amounts: unit.optional(),
  fields: z.strictObject({ recipients: names, records: names, amount: names }).partial().optional(),
})

export const unwrapSchema = z
  .array(
    z.strictObject({
      tool: namePattern,
      name,
      args: name.optional(),
      provider: name.optional(),
      server: name.optional(),
    }),
  )
  .max(MAX_LIST)

const { op, data_class, destination, reversible, reversibility } = dimensionSignalsSchema.shape

export const catalogueSchema = z
  .record(
    toolName,
    z.strictObject({
      op,
      data_class,
      destination,
      reversible,
      reversibility,
      aliases: z.array(toolName).max(100).optional(),
      provider: name.optional(),
      server: name.optional(),
    }),
  )
  .superRefine((section, context) => {
    const entries = Object.entries(section).map(([name, { aliases = [] }]) => ({ name, aliases }))
    if (entries.length > MAX_TOOLS) context.addIssue(`may list at most ${MAX_TOOLS} tools`)
    for (const { name, claimedBy } of catalogueConflicts(entries).refuse) {
      const message = `"${name}" is an alias of more than one tool: ${claimedBy.join(', ')}`
      context.addIssue({ code: 'custom', path: [claimedBy.at(-1) ?? name, 'aliases'], message })
    }
  })

const computedValue = z.union([z.string(), z.number(), z.boolean(), z.strictObject({ cel: z.string() })], {
  error: 'must be a constant, or {cel: "<expression>"}',
})

/** A constant that fits `constant`, or CEL. */
function computed(constant: z.ZodType): z.ZodOptional<typeof computedValue> {
  return computedValue
    .superRefine((value, context) => {
      const source = expressionIn(value)
      const fault = source === null ? constant.safeParse(value).error?.issues[0]?.message : expressionFault(source)
      if (fault) context.addIssue(fault)
    })
    .optional()
}

const contractSchema = z.strictObject({
  keep: names.optional(),
  anchors: z.record(name, z.enum(['email', 'phone', 'host', 'url', 'iban'])).optional(),
  signals: z
    .strictObject(
      Object.fromEntries(Object.entries(dimensionSignalsSchema.shape).map(([key, value]) => [key, computed(value)])),
    )
    .optional(),
  resource: computed(name),
  amounts: unit.optional(),
  read_back: readBackSchema.optional(),
})

export const contractsSchema = z
  .record(namePattern, contractSchema)
  .refine((section) => Object.keys(section).length <= MAX_TOOLS, `may hold at most ${MAX_TOOLS} contracts`)

export type PerimeterSection = z.infer<typeof perimeterSchema>
export type UnwrapSection = z.infer<typeof unwrapSchema>
export type CatalogueSection = z.infer<typeof catalogueSchema>
export type ContractsSection = z.infer<typeof contractsSchema>
export type Contract = z.infer<typeof contractSchema>
