// Field schemas shared by an upstream and its HTTP tools.
import * as z from 'zod'
import { duration } from './fields.ts'

/** The gateway sets these itself, or the runtime does. */
const RESERVED_HEADER = /^(host|content-length|transfer-encoding|connection|upgrade|traceparent|tracestate|mcp-.*)$/i

export const HEADER_TEXT: RegExp = /^[\t\x20-\x7e]{0,8192}$/

export const headerName = z
  .string()
  .regex(/^[A-Za-z0-9][\w!#$%&'*+.^`|~-]{0,127}$/, 'must be the name of an HTTP header')
  .refine((name) => !RESERVED_HEADER.test(name), 'is a header that the gateway sets itself')

export const headerText = z.string().regex(HEADER_TEXT, 'must be one line of ASCII text')

export const timeout = duration('100ms', '10m')

/** The headers of an answer that an agent is always shown: where a thing is, its version, more pages, and when to retry. */
export const TELLING_HEADER: RegExp =
  /^((content-|operation-)?location|link|retry-after|etag|last-modified|content-(range|disposition)|deprecation|sunset|(x-)?rate-?limit.*|(x-)?(total|next|pagination)(-.+)?)$/i
