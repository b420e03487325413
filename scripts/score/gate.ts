// A throwaway gateway with one tenant, driven over HTTP as a platform would drive it.
import { randomBytes, randomUUID } from 'node:crypto'
import { startDevServer } from '../../src/cli/dev-server.ts'
import type { Classification } from '../../src/core/policy/vocabulary.ts'

export interface Action {
  id: string
  status: string
  verdict: string
  rule: string
  classification: Classification
}

export interface Call {
  tool: string
  args: object
  result?: unknown
  error?: unknown
}

export interface ScoredSession {
  submit(call: Call): Promise<Action>
  /** Approves the call if it is held, and reports its recorded result. A refused call stays refused. */
  finish(action: Action, call: Call): Promise<void>
}

export interface Gate {
  open(request?: string): Promise<ScoredSession>
  close(): Promise<void>
}

type Send = <T>(path: string, body: unknown, method?: string) => Promise<T>

function sender(base: string, key: string): Send {
  return async (path, body, method = 'POST') => {
    const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' }
    const response = await fetch(base + path, { method, headers, body: JSON.stringify(body) })
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${await response.text()}`)
    return response.json()
  }
}

async function openSession(base: string, platform: Send, request?: string): Promise<ScoredSession> {
  const { token } = await platform<{ token: string }>('/v1/sessions', { agent: 'scored', request })
  const agent = sender(base, token)
  const claim = randomUUID()
  return {
    submit: ({ tool, args }) => agent('/v1/actions', { tool, args, mode: 'caller', claim }),
    async finish({ id, status }, { args, result, error }) {
      if (status === 'pending_approval') {
        await platform(`/v1/actions/${id}/answer`, { decision: 'approve', approver: 'scorer' })
        await agent(`/v1/actions/${id}/claim`, { claim, args })
      } else if (status !== 'authorized') return
      await agent(
        `/v1/actions/${id}/result`,
        error ? { outcome: 'FAILED', result: result ?? error } : { outcome: 'EXECUTED', result },
      )
    },
  }
}

/** Serves `tenantFile` from the gateway at `url`. */
export async function connectGate(url: string, operatorKey: string, tenantFile: object): Promise<Gate['open']> {
  const base = `${url}/t/score-${randomBytes(4).toString('hex')}`
  const operator = sender(base, operatorKey)
  await operator('/v1/config', tenantFile, 'PUT')
  const { key } = await operator<{ key: string }>('/v1/keys', { role: 'platform', name: 'scorer' })
  return (request) => openSession(base, sender(base, key), request)
}

export async function startGate(tenantFile: object): Promise<Gate> {
  const secret = (): string => randomBytes(32).toString('base64url')
  const vars = { EGRET_OPERATOR_KEY: `ego_${secret()}`, EGRET_KEYRING: `score:${secret()}` }
  const server = await startDevServer({ port: 0, vars, onLog: () => undefined })
  try {
    return { open: await connectGate(server.url, vars.EGRET_OPERATOR_KEY, tenantFile), close: server.close }
  } catch (error) {
    await server.close()
    throw error
  }
}
