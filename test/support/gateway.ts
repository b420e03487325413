// The real bundle in workerd, driven over HTTP.
import { randomUUID } from 'node:crypto'
import { type DevServer, type DevServerOptions, startDevServer } from '../../src/cli/dev-server.ts'
import { OPERATOR_KEY, TEST_SECRETS } from './secrets.ts'

export interface Answer {
  status: number
  headers: Headers
  /** Parsed where the answer is JSON, and otherwise its text. */
  body: any
}

type HeaderMap = Record<string, string>

/** Sends requests under `base` with one key. A string body goes as it is. */
export function client(base: string, key?: string) {
  const send = async (method: string, path: string, body?: unknown, headers: HeaderMap = {}): Promise<Answer> => {
    const response = await fetch(base + path, {
      method,
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: typeof body === 'string' || body === undefined ? body : JSON.stringify(body),
      redirect: 'manual',
    })
    const text = await response.text()
    const isJson =
      text !== '' && /^application\/([\w-]+\+)?json\s*(;|$)/.test(response.headers.get('content-type') ?? '')
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text }
  }
  return {
    key: key as string,
    send,
    get: (path: string, headers?: HeaderMap) => send('GET', path, undefined, headers),
    post: (path: string, body?: unknown, headers?: HeaderMap) => send('POST', path, body, headers),
    put: (path: string, body?: unknown, headers?: HeaderMap) => send('PUT', path, body, headers),
    delete: (path: string, headers?: HeaderMap) => send('DELETE', path, undefined, headers),
  }
}

export type Client = ReturnType<typeof client>

/** The body of an answer that must have succeeded. */
export async function ok(answer: Promise<Answer>): Promise<any> {
  const { status, body } = await answer
  if (status >= 300) throw new Error(`${status}: ${JSON.stringify(body)}`)
  return body
}

/** Creates a tenant with one key of each role. Its agent is named `bot`. */
export async function createTenant(gatewayUrl: string, config: object = {}, slug = `t-${randomUUID().slice(0, 8)}`) {
  const url = `${gatewayUrl}/t/${slug}`
  const operator = client(url, OPERATOR_KEY)
  await ok(operator.put('/v1/config', config))
  const as = async (role: string, name: string, extra: object = {}) =>
    client(url, (await ok(operator.post('/v1/keys', { role, name, ...extra }))).key)
  return {
    slug,
    url,
    operator,
    as,
    anonymous: client(url),
    admin: await as('admin', 'admin'),
    platform: await as('platform', 'backend'),
    agent: await as('agent', 'bot'),
    approver: await as('approver', 'approver-1'),
    auditor: await as('auditor', 'auditor'),
  }
}

export type TestTenant = Awaited<ReturnType<typeof createTenant>>

export interface Gateway extends DevServer {
  /** Every line that the Worker has logged. */
  logs: string[]
  tenant(config?: object, slug?: string): Promise<TestTenant>
}

export async function startGateway(options: Partial<DevServerOptions> = {}): Promise<Gateway> {
  const logs: string[] = []
  const server = await startDevServer({ port: 0, vars: TEST_SECRETS, onLog: (line) => logs.push(line), ...options })
  return { ...server, logs, tenant: (config, slug) => createTenant(server.url, config, slug) }
}
