// Slack's Web API, under one tenant's bot token.
import type { SlackConfig } from '../../core/config/slack.ts'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { readBounded } from '../../platform/bounded-body.ts'
import type { Env } from '../../platform/env.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { EndpointRefusal, post, secretLine, withPath } from '../endpoint.ts'

export interface Slack {
  env: Env
  tenant: LeasedTenant
  config: SlackConfig
}

const MAX_ANSWER_BYTES = 256 * 1024
/** A channel takes about one message a second, so a short `Retry-After` is waited for here, which keeps the order. */
const MAX_RETRY_WAIT_MS = 5 * SECOND

/** Whether Slack answered with one of these errors. */
export function isSlackError(error: unknown, ...names: string[]): boolean {
  return error instanceof EgretError && names.some((name) => error.code === `slack_${name}`)
}

/** Every method takes a form, and only some take JSON. Slack's own error becomes the code `slack_…`. */
export async function callSlack<Answer>(slack: Slack, method: string, args: object = {}): Promise<Answer> {
  const { env, tenant, config } = slack
  const fields = Object.entries(args).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ])
  const request = {
    headers: {
      authorization: `Bearer ${secretLine(tenant, config.bot_token.secret)}`,
      'content-type': 'application/x-www-form-urlencoded',
    },
    body: new URLSearchParams(fields as [string, string][]).toString(),
  }
  const giveUpAt = Date.now() + MAX_RETRY_WAIT_MS
  for (;;) {
    try {
      return (await post(env, withPath(config.api_url, method), request, readAnswer)) as Answer
    } catch (error) {
      if (!(error instanceof EndpointRefusal) || error.until === null || error.until > giveUpAt) throw error
      await scheduler.wait(error.until - Date.now())
    }
  }
}

async function readAnswer(response: Response): Promise<object> {
  const answer = JSON.parse(fromUtf8((await readBounded(response, MAX_ANSWER_BYTES)) ?? new Uint8Array()))
  if (answer.ok === true) return answer
  const name = /^[a-z_]{1,64}$/.test(answer.error) ? answer.error : 'failed'
  throw new EgretError('unavailable', `slack_${name}`, `Slack answered ${name}.`)
}
