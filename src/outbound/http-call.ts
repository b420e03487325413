import { base64 } from '@scure/base'
import type { HttpToolConfig } from '../core/config/upstreams.ts'
import { MAX_RESULT_BYTES } from '../core/limits.ts'
import type { UpstreamCall } from '../gate/upstream.ts'
import { parseAnswer, readAnswer } from './answer-body.ts'
import type { Credentials } from './credentials.ts'
import type { Deadline } from './deadline.ts'
import { checkedFetch } from './egress.ts'
import { type Attempt, failedAttempt, statusAttempt } from './failure.ts'
import { buildHttpRequest } from './http-request.ts'
import type { Target } from './target.ts'

/** `xml` must end the subtype, since an office document's has it in the middle. */
const TEXT = /^text\/|json|[/+]xml\s*(;|$)|yaml|javascript|x-www-form-urlencoded/i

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
  return deadline.run(exchange).catch((error: unknown) => failedAttempt(error, sent))
}

/** Null for what is not text, or is in a character set that the runtime lacks. */
function textOf(bytes: Uint8Array, contentType: string): string | null {
  const isUnlabelled = contentType === ''
  if (!isUnlabelled && !TEXT.test(contentType)) return null
  // JSON is UTF-8 whatever its label says (RFC 8259, 11).
  const charset = /json/i.test(contentType) ? undefined : /;\s*charset="?([\w-]+)/i.exec(contentType)?.[1]
  try {
    return new TextDecoder(charset ?? 'utf-8', { fatal: isUnlabelled, ignoreBOM: false }).decode(bytes)
  } catch {
    return null
  }
}

/** JSON as its value, other text as a string, bytes in base64, and no body as null. */
async function readResult(response: Response): Promise<unknown> {
  const bytes = await readAnswer(response, MAX_RESULT_BYTES)
  if (bytes.length === 0) return null
  const contentType = response.headers.get('content-type') ?? ''
  const text = textOf(bytes, contentType)
  if (text === null) return { content_type: contentType, base64: base64.encode(bytes) }
  try {
    return contentType === '' || /json/i.test(contentType) ? parseAnswer(text) : text
  } catch {
    return text
  }
}
