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
  domains: domains
    .optional()
    .describe('Your own domains, with their subdomains. An address at one of them is inside the perimeter.'),
  by_label: z
    .record(name, z.record(name, domains))
    .optional()
    .describe(
      'Domains in place of those, for a principal with a label, as in `{ customer: { fjord: [fjord.test] } }`.',
    ),
  amounts: unit
    .optional()
    .describe(
      "The unit of a bare whole number in a tool's arguments: `minor` is cents, and `major` is dollars or euros. Without it, amounts are measured only where a rule or a budget limits them, and in `minor`.",
    ),
  fields: z
    .strictObject({
      recipients: names.describe('Arguments that hold recipients.'),
      records: names.describe('Arguments that hold the records acted on.'),
      amount: names.describe('Arguments that hold an amount of money.'),
    })
    .partial()
    .optional()
    .describe('The names of arguments to measure, in place of the built-in ones.'),
})

export const unwrapSchema = z
  .array(
    z.strictObject({
      tool: namePattern.describe('A pattern for the tools that carry a call.'),
      name: name.describe("The path of the argument that holds the inner tool's name."),
      args: name
        .optional()
        .describe('The path of the argument that holds its arguments. Without it, they are those beside the name.'),
      provider: name
        .optional()
        .describe("The inner call's provider, for `provider:` contracts. By default, the tool that carries it."),
      server: name
        .optional()
        .describe("The inner call's server, for `server:` contracts. By default, its name before the first dot."),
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
      aliases: z
        .array(toolName)
        .max(100)
        .optional()
        .describe('Its other names. An alias that two tools claim is refused.'),
      provider: name.optional().describe('Who provides the tool. It is recorded in the signed catalogue.'),
      server: name.optional().describe('The server that has the tool. It is recorded in the signed catalogue.'),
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

const computedValue = z.union(
  [
    z.string(),
    z.number(),
    z.boolean(),
    z.strictObject({ cel: z.string().describe('A CEL expression over `args`, `tool` and `labels`.') }),
  ],
  {
    error: 'must be a constant, or {cel: "<expression>"}',
  },
)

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
  keep: names
    .optional()
    .describe(
      "Paths of arguments that go into the record's detail, and to a remote authority. Addresses in them become tokens.",
    ),
  anchors: z
    .record(name, z.enum(['email', 'phone', 'host', 'url', 'iban']))
    .optional()
    .describe(
      "Paths of arguments that hold an address, each with its kind. They are kept as tokens, and count as the call's targets.",
    ),
  signals: z
    .strictObject(
      Object.fromEntries(
        Object.entries(dimensionSignalsSchema.shape).map(([key, value]) => [
          key,
          computed(value).describe(value.unwrap().description ?? ''),
        ]),
      ),
    )
    .optional()
    .describe(
      'Facts about each call, as constants or `{ cel: "…" }`. An `amount` that fails is unreadable, and any other is left out.',
    ),
  resource: computed(name).describe('Names what the call acts on.'),
  amounts: unit.optional().describe("This tool's unit, in place of the perimeter's."),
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
