// What the gateway says of a request that went wrong. A runtime's or a library's message may quote a URL or a
// header, so only the gateway's own words are passed on.
import { EgretError } from '../core/errors.ts'
import type { UpstreamAnswer } from '../gate/upstream.ts'

export type Failure = Exclude<UpstreamAnswer, { kind: 'executed' }>

/** A failure, or a result, and what it shows of the upstream's health. Null where nothing was asked of it. */
export interface Attempt {
  answer: UpstreamAnswer
  answered: boolean | null
}

const UNANSWERED: ReadonlySet<string> = new Set(['upstream_timeout', 'upstream_unreachable'])
const NEVER_ASKED: ReadonlySet<string> = new Set(['egress_refused', 'credential_missing', 'credential_unavailable'])

/** `sent` says whether the call itself, and not only a handshake, had left. */
export function failedAttempt(error: unknown, sent: boolean): Attempt & { answer: Failure } {
  const { code, message } =
    error instanceof EgretError
      ? error
      : { code: 'upstream_unreachable', message: 'The connection to the server failed or was lost.' }
  if (NEVER_ASKED.has(code)) return { answer: { kind: 'unsent', code, message }, answered: null }
  if (code === 'gateway_busy') return { answer: { kind: sent ? 'unknown' : 'unsent', code, message }, answered: null }
  // 302 and 303 are also how a server says "done, see there". The other redirects turn the request away.
  const turnedAway = code === 'redirect_refused' && ![302, 303].includes(Number((error as Error).cause))
  const kind = !sent ? 'unsent' : turnedAway ? 'failed' : 'unknown'
  return { answer: { kind, code, message }, answered: !UNANSWERED.has(code) }
}

/** An HTTP status of 400 or more. A proxy that gave up on the server cannot say whether the call ran. */
export function statusAttempt(status: number, sent: boolean, result?: unknown): Attempt & { answer: Failure } {
  const said = { code: `http_${status}`, message: `The server answered with HTTP ${status}.` }
  const answered = status < 500
  if (!sent) return { answer: { kind: 'unsent', ...said }, answered }
  const mayHaveRun = status === 502 || status === 504 || (status >= 520 && status <= 524)
  return { answer: mayHaveRun ? { kind: 'unknown', ...said } : { kind: 'failed', ...said, result }, answered }
}
