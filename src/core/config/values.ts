// The values that a template asks each tenant for, and the `values` section in which a tenant file gives them.
import * as z from 'zod'

const MAX_VALUES = 100
const MAX_TEXT = 2048
const MAX_ITEMS = 200

const valueName = z
  .string()
  .regex(/^[A-Za-z]\w{0,63}$/, 'must be 1 to 64 letters, digits and _, starting with a letter')
const text = z.string().max(MAX_TEXT)

/** Never an object, so no value can bring fields of its own, such as a reference to a secret. */
const value = z.union([text, z.number(), z.boolean(), z.array(text).max(MAX_ITEMS)], {
  error: 'must be text, a number, true, false or a list of text',
})

function byName<Item extends z.ZodType>(item: Item): z.ZodRecord<z.ZodString, Item> {
  return z
    .record(valueName, item)
    .refine((all) => Object.keys(all).length <= MAX_VALUES, `may hold at most ${MAX_VALUES} values`)
}

export const valuesSchema = byName(value)

const LIMITED_TYPES = { min: ['number'], max: ['number'], hosts: ['url'], one_of: ['string', 'list'] }

const declarationSchema = z
  .strictObject({
    type: z.enum(['string', 'number', 'boolean', 'url', 'list']).describe('A list holds text.'),
    description: z.string().max(500).optional().describe('Shown to a tenant that leaves the value out.'),
    default: value.optional().describe('Without one, every tenant must give the value.'),
    example: value.optional().describe('Stands for a value that has no default while the template is checked.'),
    min: z.number().optional().describe('The least that a number may be.'),
    max: z.number().optional().describe('The most that a number may be.'),
    one_of: z.array(text).min(1).max(MAX_ITEMS).optional().describe("What a string, or a list's items, may be."),
    hosts: z
      .array(z.string().min(1).max(260))
      .min(1)
      .max(MAX_ITEMS)
      .optional()
      .describe('The hosts that a URL may have. `*` is any run of characters.'),
    locked: z
      .boolean()
      .optional()
      .describe('Only the operator sets it. By default, true of a value that anything locked reads.'),
  })
  .superRefine((declared, context) => {
    const fault = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message })
    if (declared.default === undefined && declared.example === undefined) {
      fault('example', 'is required where there is no default, so that the template can be checked')
    }
    for (const [field, types] of Object.entries(LIMITED_TYPES)) {
      if (field in declared && !types.includes(declared.type)) fault(field, `applies only to a ${types.join(' or ')}`)
    }
  })

export const declarationsSchema = byName(declarationSchema)

export type Value = z.output<typeof value>
export type Values = z.output<typeof valuesSchema>
export type Declaration = z.output<typeof declarationSchema>
export type Declarations = z.output<typeof declarationsSchema>
