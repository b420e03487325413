// Tenants, their published configuration, and the operator's templates.
import * as z from 'zod'
import { digest } from '../config/fields.ts'
import { TEMPLATE_REF } from '../config/policy.ts'
import { templateBodySchema } from '../config/template.ts'
import { faultSchema, timestamp } from './common.ts'

export const tenantSchema = z.object({
  id: z.string().describe("The tenant's id, which never changes."),
  slug: z.string().describe('Its name in URLs.'),
  created_at: timestamp.describe('When it was created.'),
})

export const configWrittenSchema = z.object({
  id: z.string().describe("The tenant's id, which never changes."),
  slug: z.string().describe('Its name in URLs.'),
  created: z.boolean().describe('Whether this request created it.'),
  version: z.int().describe('Counts all changes to the tenant, those to keys and stops too.'),
  revision: z.int().describe("The file's number in its history."),
  etag: z.string().describe("Send it as `If-Match`, and a write that would undo someone else's gets 412."),
  policy: digest.describe('The hash of the policy now in force.'),
  catalogue: digest.describe('The hash of the catalogue now in force.'),
  warnings: z.array(faultSchema).describe('What was accepted, but is probably not what was meant.'),
})

export const signedCatalogueSchema = z.object({
  catalogue: z
    .object({
      v: z.literal(1).describe('The version of its format.'),
      tools: z.array(z.unknown()).describe('Its entries.'),
    })
    .describe('What each tool is known to do.'),
  hash: digest.describe("The catalogue's digest."),
  kid: z.string().describe('The key that signed it.'),
  signature: z
    .string()
    .describe(
      "Ed25519 over `egret/catalogue/v1`, a newline, and the RFC 8785 form of `{tenant, catalogue}`: the tenant's id and `hash`.",
    ),
})

export const deletedTenantSchema = z.object({
  id: z.string().describe("The tenant's id."),
  slug: z.string().describe('Its slug, which is free again.'),
  deleted: z
    .literal(true)
    .describe('Its keys, secrets and file are destroyed. Its sessions and log are wiped seconds later.'),
})

export const rewrapSchema = z.object({
  key: z.string().describe('The id of the key that now wraps these tenants.'),
  tenants: z.int().describe('How many tenants this request covered.'),
  rewrapped: z.int().describe('How many of them needed it.'),
  failed: z
    .array(z.object({ slug: z.string().describe('The tenant.'), message: z.string().describe('The cause.') }))
    .describe('Tenants that are still under an older key.'),
  next_cursor: z.string().nullable().describe('Send it back as `cursor` until it is null.'),
})

export const templateName = z
  .string()
  .refine((name) => TEMPLATE_REF.test(`${name}@1`), 'must be 1 to 64 letters, digits and _ . -')
  .describe("The template's name.")

export const templateRequestSchema = templateBodySchema.extend({ name: templateName })

export const templateVersionSchema = z.object({
  name: z.string().describe("The template's name."),
  version: z.int().describe('Counts its versions from 1. A version never changes.'),
  ref: z.string().describe("What a tenant's `policy.extends` names."),
  created_at: timestamp.describe('When it was added.'),
})

export const wholeTemplateSchema = templateVersionSchema.extend({
  ...templateBodySchema.shape,
  inherits: z
    .array(templateBodySchema.extend({ ref: z.string().describe('Its name and version.') }))
    .optional()
    .describe('The templates that it extends, the furthest first.'),
})

export const templateAddedSchema = wholeTemplateSchema.extend({
  warnings: z.array(faultSchema).describe('Locks that a tenant could get around, or that cover more than they say.'),
})

export type TenantView = z.output<typeof tenantSchema>
export type ConfigWritten = z.output<typeof configWrittenSchema>
export type TemplateVersion = z.output<typeof templateVersionSchema>
export type WholeTemplate = z.output<typeof wholeTemplateSchema>
export type TemplateAdded = z.output<typeof templateAddedSchema>
