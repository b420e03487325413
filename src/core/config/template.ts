// An operator's template: sections of a tenant file, in which `{ $value: NAME }` stands for what each tenant supplies.
// They are checked against the tenant file's schema once they are filled in.
import * as z from 'zod'
import { declarationsSchema } from './values.ts'

const object = z.record(z.string(), z.unknown())
const entry = z.looseObject({
  locked: z.boolean().optional().describe('No tenant file can replace the entry, or leave the template.'),
})

export const templateBodySchema = z.strictObject({
  values: declarationsSchema.optional().describe('What each tenant supplies, by name.'),
  upstreams: z.record(z.string(), entry).optional().describe('A tenant replaces one by its name.'),
  catalogue: object.optional().describe("A tenant replaces an entry by its tool's name."),
  contracts: object.optional().describe('A tenant replaces one by its pattern.'),
  policy: z
    .looseObject({ extends: z.string().optional().describe('A preset, or another template and its version.') })
    .default({})
    .describe("Comes before the tenant's own."),
  tests: z.array(entry).optional().describe("Each tenant's file must pass them. A tenant replaces one by its `name`."),
  redact: z.array(entry).optional().describe('A tenant can only add to them.'),
  budgets: z.array(entry).optional().describe('A tenant replaces one by its `id`.'),
  webhooks: z.array(entry).optional().describe('A tenant replaces one by its `url`.'),
})

export type TemplateBody = z.output<typeof templateBodySchema>

/** One version of a template. */
export interface NamedTemplate extends TemplateBody {
  ref: string
}
