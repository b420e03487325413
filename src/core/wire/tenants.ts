// Tenants, their published configuration, and the operator's templates.
import * as z from 'zod'
import { digest } from '../config/fields.ts'
import { TEMPLATE_REF, templateSchema } from '../config/policy.ts'
import { faultSchema, timestamp } from './common.ts'

export const tenantSchema = z.object({ id: z.string(), slug: z.string(), created_at: timestamp })

export const configWrittenSchema = z.object({
  id: z.string().describe("The tenant's id, which never changes."),
  slug: z.string(),
  created: z.boolean(),
  version: z.int(),
  revision: z.int().describe("The file's number in its history."),
  etag: z.string(),
  policy: digest,
  catalogue: digest,
  warnings: z.array(faultSchema).describe('What was accepted, but is probably not what was meant.'),
})

export const signedCatalogueSchema = z.object({
  catalogue: z.object({ v: z.literal(1), tools: z.array(z.unknown()) }),
  hash: digest,
  kid: z.string(),
  signature: z.string(),
})

export const deletedTenantSchema = z.object({ id: z.string(), slug: z.string(), deleted: z.literal(true) })

export const rewrapSchema = z.object({
  key: z.string().describe('The id of the key that now wraps these tenants.'),
  tenants: z.int(),
  rewrapped: z.int(),
  failed: z.array(z.object({ slug: z.string(), message: z.string() })),
  next_cursor: z.string().nullable(),
})

export const templateName = z
  .string()
  .refine((name) => TEMPLATE_REF.test(`${name}@1`), 'must be 1 to 64 letters, digits and _ . -')

export const templateRequestSchema = z.strictObject({ name: templateName, policy: templateSchema })

export const templateVersionSchema = z.object({
  name: z.string(),
  version: z.int(),
  ref: z.string().describe("What a tenant's `policy.extends` names."),
  created_at: timestamp,
})

export const templateAddedSchema = templateVersionSchema.extend({
  warnings: z
    .array(faultSchema)
    .describe('Locked rules that a tenant could get around, or that cover more than they say.'),
})

export const wholeTemplateSchema = templateVersionSchema.extend({ policy: templateSchema })

export type TenantView = z.output<typeof tenantSchema>
export type ConfigWritten = z.output<typeof configWrittenSchema>
export type TemplateVersion = z.output<typeof templateVersionSchema>
export type WholeTemplate = z.output<typeof wholeTemplateSchema>
