import type { HttpToolConfig } from '../core/config/http-tool.ts'
import { MAX_RESULT_BYTES } from '../core/limits.ts'
import type { UpstreamCall } from '../gate/upstream.ts'
import { readAnswer } from './answer-body.ts'
import type { Credentials } from './credentials.ts'
import type { Deadline } from './deadline.ts'
import { checkedFetch } from './egress.ts'
import { type Attempt, failedAttempt, statusAttempt } from './failure.ts'
import { resultOf, tellingHeaders } from './http-answer.ts'
import { buildHttpRequest } from './http-request.ts'
import { envFor, type Target } from './target.ts'

export async function callHttp(
  target: Target,
  tool: HttpToolConfig,
  call: UpstreamCall,
  credentials: Credentials,
  deadline: Deadline,
): Promise<Attempt> {
  let sent = false
  let received: Headers | undefined
  const exchange = async (): Promise<Attempt> => {
    const { http = '', idempotency_header: keyHeader = 'idempotency-key' } = target.config
    const { url, body, headers: own } = buildHttpRequest(http, tool, call.args)
    for (const [name, value] of credentials.query) {
      url.search += `${url.search ? '&' : ''}${encodeURIComponent(name)}=${encodeURIComponent(value)}`
    }
    const shared = await credentials.headers(deadline)
    const headers = {
      accept: 'application/json, */*;q=0.5',
      'user-agent': 'egret',
      ...own,
      ...call.channel?.trace,
      ...shared,
      ...(own.cookie && shared.cookie && { cookie: `${shared.cookie}; ${own.cookie}` }),
      // The boundary is known only to this request.
      ...(tool.body === 'multipart' && { 'content-type': own['content-type'] }),
      ...Object.fromEntries(Object.entries(tool.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
      ...(keyHeader && { [keyHeader.toLowerCase()]: call.action }),
    }
    const response = await checkedFetch(envFor(target), url, {
      method: tool.method,
      headers,
      body,
      deadline,
      onSend: () => {
        sent = true
      },
    })
    received = response.headers
    if (response.ok)
      return { answer: { kind: 'executed', result: await readResult(response, deadline) }, answered: true }
    credentials.refused({ status: response.status, header: response.headers.get('www-authenticate') })
    return statusAttempt(response.status, true, await readResult(response, deadline).catch(() => undefined))
  }
  const attempt = await deadline.run(exchange).catch((error: unknown): Attempt => {
    // A redirect is refused, but the agent may need to know where it led.
    received ??= (error as { headers?: Headers }).headers
    return failedAttempt(error, sent)
  })
  const headers = received && tellingHeaders(received, tool)
  return headers ? { ...attempt, answer: { ...attempt.answer, headers } } : attempt
}

async function readResult(response: Response, deadline: Deadline): Promise<unknown> {
  return resultOf(await readAnswer(response, MAX_RESULT_BYTES, deadline), response.headers.get('content-type') ?? '')
}
