// One request to a server that a tenant has its events sent to.
import type { EndpointHeaders } from '../core/config/endpoint.ts'
import { HOUR, SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { Deadline } from './deadline.ts'
import { checkedFetch } from './egress.ts'

const TIMEOUT_MS = 15 * SECOND
const LONGEST_PAUSE_MS = HOUR

/** An answer that is not a success. */
export class EndpointRefusal extends EgretError {
  readonly status: number
  /** The endpoint asked for no more requests before this time. */
  readonly until: number | null

  constructor({ status, headers }: Response) {
    super('unavailable', `http_${status}`, 'The endpoint did not take the request.')
    this.status = status
    this.until = retryTime(headers.get('retry-after'), Date.now())
  }
}

/** The time that a `Retry-After` names in seconds or as a date, at most an hour on. Null unless it is still to come. */
export function retryTime(header: string | null, now: number): number | null {
  const text = header?.trim() ?? ''
  const at = /^\d+$/.test(text) ? now + Number(text) * SECOND : Date.parse(text)
  return at > now ? Math.min(at, now + LONGEST_PAUSE_MS) : null
}

/** A secret that goes into a header or a URL. */
export function secretLine(tenant: LeasedTenant, name: string): string {
  const value = tenant.secret(name)?.trim() ?? ''
  if (/^[\t\x20-\x7e]+$/.test(value)) return value
  throw new EgretError('unprocessable', 'credential_missing', `The secret "${name}" is not set, or is not one line.`)
}

export function headersOf(tenant: LeasedTenant, headers: EndpointHeaders): Record<string, string> {
  const entries = Object.entries(headers).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : (value.prefix ?? '') + secretLine(tenant, value.secret),
  ])
  return Object.fromEntries(entries)
}

export function withPath(base: string, path: string): string {
  return `${base.replace(/\/$/, '')}/${path}`
}

/** Makes one attempt, and gives what `read` makes of a successful answer. The body is JSON unless a header says not. */
export function post<Answer = undefined>(
  env: Env,
  url: string,
  { headers, body }: { headers?: Record<string, string>; body: string },
  read?: (response: Response) => Promise<Answer>,
): Promise<Answer | undefined> {
  const deadline = new Deadline(TIMEOUT_MS, 'timeout')
  const request = { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body, deadline }
  return deadline.run(async () => {
    const response = await checkedFetch(env, url, request)
    try {
      if (!response.ok) throw new EndpointRefusal(response)
      return await read?.(response)
    } finally {
      if (!response.bodyUsed) await response.body?.cancel()
    }
  })
}
