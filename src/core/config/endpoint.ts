// Field schemas shared by the places that events are sent to.
import * as z from 'zod'
import { identifier } from './fields.ts'
import { headerName, headerText } from './http-fields.ts'

const MAX_HEADERS = 16
const OWN_HEADER = /^(content-(type|encoding)|webhook-(id|timestamp|signature))$/i

export const endpointUrl = z.url({ protocol: /^https?$/, error: 'must be an https URL', abort: true }).max(2048)

/** A URL that a path is added to. */
export const baseUrl = endpointUrl.refine((url) => !/[?#]/.test(url), 'must not have a query or a fragment')

const secretHeader = z.strictObject({
  secret: identifier.describe('The name of the tenant secret that holds the value.'),
  prefix: headerText.optional().describe('Written before the secret, as in `Splunk ` or `Bearer `.'),
})

export const endpointHeaders = z
  .record(headerName, z.union([headerText, secretHeader], 'must be one line of text, or { secret: NAME }'))
  .superRefine((headers, context) => {
    const fault = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', message, path })
    const names = Object.keys(headers)
    if (names.length > MAX_HEADERS) fault(`may hold at most ${MAX_HEADERS} headers`)
    if (new Set(names.map((name) => name.toLowerCase())).size < names.length) fault('names one header twice')
    for (const name of names) if (OWN_HEADER.test(name)) fault('is a header that the gateway sets itself', name)
  })
  .default({})
  .describe('Sent with every request. A value is text, or `{ secret: NAME }` with an optional `prefix`.')

export type EndpointHeaders = z.output<typeof endpointHeaders>
