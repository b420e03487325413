// The job that a session belongs to and the authority that it claims. Both are committed at its opening, and no rule
// reads either.
import * as z from 'zod'
import { digest } from '../config/fields.ts'
import { hashCanonical } from '../crypto/hash.ts'
import { DIMENSIONS } from '../policy/vocabulary.ts'
import { findAnchors } from './anchors.ts'

const MAX_REF_LENGTH = 256
const MAX_LIST = 2000

const isNoAddress = (text: string): boolean =>
  !findAnchors(text).some(({ type }) => type === 'email' || type === 'phone')

/** An id in the caller's own system. It is refused if it is an address: scrubbed, it would match nothing there. */
export const opaqueRef = z
  .string()
  .max(MAX_REF_LENGTH, { abort: true })
  .refine(isNoAddress, 'looks like an email address or a phone number: send an opaque id')

function bound<T extends z.ZodType>(item: T): z.ZodOptional<z.ZodArray<T>> {
  return z
    .array(item)
    .min(1, 'is empty, which could mean nothing or anything: leave it out for no limit')
    .max(MAX_LIST)
    .optional()
}

export const taskSchema = z
  .strictObject({
    ref: opaqueRef.min(1).describe('Your id for the job. It may not be an email address or a phone number.'),
    parent_session_external_id: z
      .string()
      .max(MAX_REF_LENGTH)
      .optional()
      .describe('Your id for the session that started this one.'),
  })
  .transform(({ ref, parent_session_external_id: parent }) => ({
    ref,
    ...(parent && { parent_session_external_id: parent }),
  }))

const scopeSchema = z.strictObject({
  allowed_tools: bound(z.string().min(1).max(MAX_REF_LENGTH)).describe('The tools that it covers.'),
  bounds: z
    .strictObject({
      operation: bound(z.enum(DIMENSIONS.operation)).describe('What a call may do.'),
      data_class: bound(z.enum(DIMENSIONS.data_class)).describe('The kinds of data that it may touch.'),
      destination: bound(z.enum(DIMENSIONS.destination)).describe('Where its effect may go.'),
      magnitude: bound(z.enum(DIMENSIONS.magnitude)).describe('How much it may act on.'),
      reversibility: bound(z.enum(DIMENSIONS.reversibility)).describe('How hard to undo it may be.'),
    })
    .optional()
    .describe('The kinds of call that it covers.'),
  expires_at: z.iso.datetime({ offset: true }).optional().describe('When it ends.'),
})

export const grantSchema = z
  .strictObject({
    document: z
      .unknown()
      .optional()
      .describe('The grant itself, of which only the digest is kept. Give this or `hash`.'),
    hash: digest.optional().describe("The digest of the grant's RFC 8785 form."),
    ref: opaqueRef.optional().describe('Your id for the grant.'),
    scope: scopeSchema.optional().describe('What the grant says that it covers.'),
  })
  .refine(({ document, hash }) => (document === undefined) !== (hash === undefined), {
    path: ['document'],
    error: 'or its `hash` must be given, and not both',
  })
  .transform(({ document, hash, ref, scope }) => ({
    hash: hash ?? hashCanonical(document),
    ...(ref && { ref }),
    ...(scope && { scope }),
  }))

export type Task = z.output<typeof taskSchema>
export type Grant = z.output<typeof grantSchema>
