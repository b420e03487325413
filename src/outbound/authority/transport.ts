// One request to a tenant's authority, with its time limit, retries and breaker.
import { type AuthorityConfig, authorityUrl } from '../../core/config/authority.ts'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { HOUR, SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { UNKNOWN_TO_AUTHORITY, type Urgency } from '../../gate/authority/port.ts'
import type { Env } from '../../platform/env.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { parseAnswer, readAnswer } from '../answer-body.ts'
import { BreakerClient } from '../breaker-client.ts'
import { Deadline, isGatewayBusy } from '../deadline.ts'
import { checkedFetch } from '../egress.ts'
import type { WireRequest } from './bodies.ts'

/** A tenant's authority, as one request is to reach it. */
export interface Endpoint {
  env: Env
  tenant: LeasedTenant
  config: AuthorityConfig
  urgency: Urgency
}

type Attempt = { value: unknown } | { error: EgretError; retries: boolean }

/** A notice has nobody waiting on it, and its chain sends it again, so it gets one long attempt. */
const TERMS: Record<Urgency, { attempts: number; timeoutMs: number }> = {
  deciding: { attempts: 3, timeoutMs: 2 * SECOND },
  reporting: { attempts: 1, timeoutMs: 15 * SECOND },
}
const FIRST_BACKOFF_MS = 50
const JITTER_MS = 25
/** A call is blocked rather than kept waiting for a `Retry-After` that is further off. */
const LONGEST_WAIT_MS = 3 * SECOND
const LONGEST_PAUSE_MS = HOUR
const MAX_ANSWER_BYTES = 256 * 1024
const BREAKER = 'authority'
const THROTTLED = 'authority_throttled'

/** Until when this isolate has been asked to stay away, by tenant, authority and urgency. */
const pauses = new BoundedMap<number>(10_000)

export function endpointOf(env: Env, tenant: LeasedTenant, urgency: Urgency): Endpoint {
  const config = tenant.config.authority
  if (!config) throw new EgretError('unprocessable', 'authority_removed', 'This tenant no longer has an authority.')
  return { env, tenant, config, urgency }
}

/** Trying again later may help with an `unavailable` error, and will not with any other. */
function unavailable(code: string, cause: string): EgretError {
  return new EgretError('unavailable', code, `The remote authority ${cause}.`)
}

export async function send(endpoint: Endpoint, { method, path, idempotencyKey, body }: WireRequest): Promise<unknown> {
  const { secret } = endpoint.config.api_key
  const key = endpoint.tenant.secret(secret)?.trim()
  if (key === undefined || !/^[\x21-\x7e]+$/.test(key)) {
    throw unavailable('authority_key_missing', `cannot be asked: the secret "${secret}" is not set, or is not a key`)
  }
  const headers = {
    'content-type': 'application/json',
    authorization: `Bearer ${key}`,
    'idempotency-key': idempotencyKey,
  }
  return fetchJson(endpoint, authorityUrl(endpoint.config) + path, { method, headers, body: JSON.stringify(body) })
}

/** Notices never count against the breaker, so trouble with statements cannot block a call. */
export async function fetchJson(endpoint: Endpoint, url: string, init: RequestInit = {}): Promise<unknown> {
  const { attempts, timeoutMs } = TERMS[endpoint.urgency]
  const breaker = endpoint.urgency === 'deciding' ? breakerOf(endpoint) : undefined
  if (pauseLeft(endpoint) > LONGEST_WAIT_MS) throw unavailable(THROTTLED, 'has asked not to be called yet')
  if (breaker && !(await breaker.allow(attempts * timeoutMs))) throw breakerOpen()
  for (let attempt = 1; ; attempt++) {
    const backoff = attempt === 1 ? 0 : FIRST_BACKOFF_MS * 2 ** (attempt - 2) + Math.random() * JITTER_MS
    const wait = Math.max(backoff, pauseLeft(endpoint))
    if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait))
    const result = await attemptOnce(endpoint, url, init, timeoutMs)
    const retries = 'error' in result && result.retries
    if (retries && attempt < attempts && pauseLeft(endpoint) <= LONGEST_WAIT_MS) continue
    // A server that throttles is answering.
    await breaker?.report(!retries || result.error.code === THROTTLED)
    if ('error' in result) throw result.error
    return result.value
  }
}

/** Keeps a notice from adding to the load on an authority that calls have given up on. */
export async function checkBreakerCooled(endpoint: Endpoint): Promise<void> {
  const breaker = breakerOf(endpoint)
  if (!breaker.isHealthy && (await breaker.status()).state === 'open') throw breakerOpen()
}

function breakerOf({ env, tenant }: Endpoint): BreakerClient {
  return new BreakerClient(env, tenant, BREAKER)
}

function breakerOpen(): EgretError {
  return unavailable('authority_breaker_open', 'has stopped answering, and is asked again every 30 seconds')
}

async function attemptOnce(endpoint: Endpoint, url: string, init: RequestInit, timeoutMs: number): Promise<Attempt> {
  const deadline = new Deadline(timeoutMs)
  const exchange = async (): Promise<Attempt> => {
    const response = await checkedFetch(endpoint.env, url, { ...init, deadline })
    if (response.ok) return { value: parseAnswer(fromUtf8(await readAnswer(response, MAX_ANSWER_BYTES))) }
    await response.body?.cancel()
    notePause(endpoint, response.headers.get('retry-after'))
    return refusalFor(response.status)
  }
  return deadline.run(exchange).catch((error: unknown) => {
    // This says nothing of the authority, so it goes past the breaker.
    if (isGatewayBusy(error))
      throw unavailable('authority_unavailable', 'could not be asked while the gateway was busy')
    const isMisplaced = error instanceof EgretError && ['egress_refused', 'redirect_refused'].includes(error.code)
    const cause = isMisplaced ? 'redirects, or has a URL that is not allowed' : 'gave no usable answer'
    return { error: unavailable('authority_unavailable', cause), retries: !isMisplaced }
  })
}

function refusalFor(status: number): Attempt {
  const cause = `answered with HTTP ${status}`
  if (status === 429) return { error: unavailable(THROTTLED, cause), retries: true }
  if (status >= 500 || status === 408) return { error: unavailable('authority_unavailable', cause), retries: true }
  if (status === 401 || status === 403) return { error: unavailable('authority_key_refused', cause), retries: false }
  const code = status === 404 ? UNKNOWN_TO_AUTHORITY : 'authority_rejected'
  return { error: new EgretError('unprocessable', code, `The remote authority ${cause}.`), retries: false }
}

function pauseKey({ tenant, config }: Endpoint, urgency: Urgency): string {
  return `${tenant.id} ${urgency} ${config.heron}`
}

/** Notices keep to a pause that a call was given, and calls ignore one that only a notice was. */
function pauseLeft(endpoint: Endpoint): number {
  const until = (urgency: Urgency): number => pauses.get(pauseKey(endpoint, urgency)) ?? 0
  return Math.max(until('deciding'), until(endpoint.urgency)) - Date.now()
}

/** RFC 9110 allows seconds or a date. */
function notePause(endpoint: Endpoint, retryAfter: string | null): void {
  if (retryAfter === null) return
  const ms = /^\d+$/.test(retryAfter) ? Number(retryAfter) * SECOND : Date.parse(retryAfter) - Date.now()
  if (ms > 0) pauses.set(pauseKey(endpoint, endpoint.urgency), Date.now() + Math.min(ms, LONGEST_PAUSE_MS))
}
