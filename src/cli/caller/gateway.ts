// Caller mode, as `egret mcp` and `egret hook` use it: the gateway decides, and the tool runs on this machine.
import { isDeepStrictEqual } from 'node:util'
import { unmarkJson, withDigits } from '../../core/json/exact.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { MAX_RESULT_BYTES } from '../../core/limits.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { Api } from '../../sdk/api.ts'
import { type Ending, type Report, reportOf } from '../../sdk/report.ts'
import { tenantUrlOf } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'

export interface LocalCall {
  tool: string
  args: JsonObject
}

/** Sending a call again with the same attempt gives the same action, and authorises nobody else. */
export interface Attempt {
  key: string
  claim: string
  callId?: string
}

export interface Checked {
  action: ActionView
  /** What the model may see: the tool's own result, or a masked copy. Absent where the gateway could not read it. */
  result?: unknown
}

export const REQUEST_TIMEOUT_MS = 10_000
/** Long enough for a build or a question to the user. A later report is kept as an amendment. */
const REPORT_WITHIN_SECONDS = 3600

export const UNREADABLE_RESULT = 'Egret withheld its result, which was too large or too deep to check. Ask for less.'

/** The gateway must judge the same digits as the tool is sent. */
function fetchExactly(url: string, init: RequestInit): Promise<Response> {
  return fetch(url, { ...init, body: typeof init.body === 'string' ? unmarkJson(init.body) : init.body })
}

export class CallerGateway {
  readonly api: Api
  readonly #session: string | undefined

  /** Without a session, calls join the standing one of the key's agent. A session token names its own. */
  constructor(options: ConnectionOptions, session?: string) {
    const baseUrl = tenantUrlOf(options)?.href
    const apiKey = (options.apiKey ?? process.env.EGRET_API_KEY ?? '').trim()
    if (!baseUrl) throw new CommandFailure("Give the tenant's URL with --url or EGRET_URL.", EXIT_MISUSE)
    if (!/^[!-~]+$/.test(apiKey)) throw new CommandFailure("Give an agent's key in EGRET_API_KEY.", EXIT_MISUSE)
    // A person retries here, and must get through as soon as the gateway is back.
    this.api = new Api({ baseUrl, apiKey, timeoutMs: REQUEST_TIMEOUT_MS, breaker: false, fetch: fetchExactly })
    this.#session = this.api.hasSessionToken ? undefined : session
  }

  /** The same call joins one that is held, so nobody is asked twice. */
  submit(call: LocalCall, { key, claim, callId }: Attempt): Promise<ActionView> {
    const terms = { claim, call_id: callId, join_held: true, report_within: REPORT_WITHIN_SECONDS }
    return this.api.submit({ ...call, ...terms, mode: 'caller', session: this.#session }, key, {})
  }

  claim(id: string, { args }: LocalCall, { claim }: Attempt): Promise<ActionView> {
    return this.api.action(id, '/claim', { body: { claim, args } })
  }

  recordStopped(call: LocalCall, errorCode: string): Promise<ActionView> {
    const body = { ...call, mode: 'caller', session: this.#session, not_attempted: { error_code: errorCode } }
    return this.api.submit(body, crypto.randomUUID(), {})
  }

  async stateRequest(request: string): Promise<void> {
    await this.api.send('/v1/sessions', { body: { id: this.#session, request } })
  }

  async report(id: string, ending: Ending): Promise<Checked> {
    const report = await reportFor(ending)
    const action = await this.send(id, report)
    if (report.result === undefined) return { action }
    // The report has long numbers as text, and the tool's own result has them as they were.
    return { action, result: isDeepStrictEqual(action.result, report.result) ? ending.result : action.result }
  }

  send(id: string, report: Report): Promise<ActionView> {
    return this.api.action(id, '/result', { body: report, insist: true })
  }
}

export function reportFor({ result, ...ending }: Ending): Promise<Report> {
  return reportOf({ ...ending, result: result && withDigits(result) }, MAX_RESULT_BYTES)
}
