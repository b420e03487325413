// Shapes that many routes share.
import * as z from 'zod'
import { isoTime } from '../duration.ts'

const MAX_PAGE = 1000

/** Gives a time in UTC. A date is its midnight there. */
export const dateOrTime = z
  .union([z.iso.datetime({ offset: true }), z.iso.date()], { error: 'must be an ISO 8601 date or time' })
  .transform((text) => isoTime(Date.parse(text)))

export const timestamp = z.iso.datetime({ offset: true, error: 'must be a time such as 2030-01-31T12:00:00Z' })

/** One line that a person wrote. */
export function line(maxLength: number): z.ZodString {
  return z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .max(maxLength)
    .refine((text) => !/\p{Cc}/u.test(text), 'must be one line, without control characters')
}

/** Text that may not be refused for its length. What is past `maxLength` is dropped. */
export function cutAt(maxLength: number): z.ZodString {
  return z
    .string()
    .overwrite((text) => text.slice(0, maxLength).toWellFormed())
    .describe(`Only the first ${maxLength} characters are kept.`)
}

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE).default(100).describe('How many to give in one page.'),
  cursor: z.string().max(512).optional().describe('The `next_cursor` of the page before.'),
})

export interface Page<Item> {
  data: Item[]
  next_cursor: string | null
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<Page<z.output<Item>>> {
  return z.object({
    data: z.array(item).describe('The items.'),
    next_cursor: z.string().nullable().describe('Gives the next page, as `cursor`. Null on the last.'),
  })
}

/** A list that is bounded, and so is sent whole. */
export function wholeList<Item>(data: Item[]): Page<Item> {
  return { data, next_cursor: null }
}

export const faultSchema = z.object({
  path: z.string().describe('The field at fault.'),
  message: z.string().describe('What is wrong with it.'),
})

export const errorSchema = z.object({
  error: z
    .object({
      type: z.string().describe('The kind of error, which follows the HTTP status. It is stable.'),
      code: z.string().describe('The cause, for a program. It is stable.'),
      message: z.string().describe('The cause, for a person. It may change.'),
      param: z.string().optional().describe('The field, header or path at fault.'),
      faults: z.array(faultSchema).optional().describe('Each fault in the body, where there are several.'),
      request_id: z.string().describe("Also in the `Egret-Request-Id` header, and in the request's log line."),
    })
    .describe('Why the request was not taken.'),
})
