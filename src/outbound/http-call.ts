import { base64 } from '@scure/base'
import type { HttpToolConfig } from '../core/config/upstreams.ts'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import { MAX_RESULT_BYTES } from '../core/limits.ts'
import type { UpstreamCall } from '../gate/upstream.ts'
import { parseAnswer, readAnswer } from './answer-body.ts'
import type { Credentials } from './credentials.ts'
import type { Deadline } from './deadline.ts'
import { checkedFetch } from './egress.ts'
import { type Attempt, failedAttempt, statusAttempt } from './failure.ts'
import { buildHttpRequest } from './http-request.ts'
import type { Target } from './target.ts'

const TEXT = /^$|^text\/|json|xml|yaml|javascript|x-www-form-urlencoded/i

export async function callHttp(
  target: Target,
  tool: HttpToolConfig,
  call: UpstreamCall,
  credentials: Credentials,
  deadline: Deadline,
): Promise<Attempt> {
  let sent = false
  const exchange = async (): Promise<Attempt> => {
    const { http = '', idempotency_header: keyHeader = 'idempotency-key' } = target.config
    const { url, body, contentType } = buildHttpRequest(http, tool, call.args)
    const headers = {
      accept: 'application/json, */*;q=0.5',
      'user-agent': 'egret',
      ...(contentType && { 'content-type': contentType }),
      ...call.channel?.trace,
      ...(await credentials.headers(deadline.signal)),
      ...(keyHeader && { [keyHeader.toLowerCase()]: call.action }),
    }
    deadline.signal.throwIfAborted()
    sent = true
    const response = await checkedFetch(target.env, url, {
      method: tool.method,
      headers,
      body,
      signal: deadline.signal,
    })
    if (response.ok) return { answer: { kind: 'executed', result: await readResult(response) }, answered: true }
    if (response.status === 401) credentials.refused()
    return statusAttempt(response.status, true, await readResult(response).catch(() => undefined))
  }
  return deadline.run(exchange()).catch((error: unknown) => failedAttempt(error, sent))
}

/** JSON as its value, other text as a string, bytes in base64, and no body as null. */
async function readResult(response: Response): Promise<unknown> {
  const bytes = await readAnswer(response, MAX_RESULT_BYTES)
  if (bytes.length === 0) return null
  const contentType = response.headers.get('content-type') ?? ''
  if (!TEXT.test(contentType)) return { content_type: contentType, base64: base64.encode(bytes) }
  const text = fromUtf8(bytes)
  try {
    return contentType === '' || /json/i.test(contentType) ? parseAnswer(text) : text
  } catch {
    return text
  }
}
