import { Egret, type EgretOptions, type SessionOptions } from '../../src/sdk/index.ts'
import type { TestTenant } from '../support/gateway.ts'

export const POLICY = {
  extends: 'default',
  rules: [
    { id: 'no-drop', match: { tool: ['*drop_table'] }, verdict: 'deny', reason: 'Tables are never dropped.' },
    { id: 'refunds', match: { tool: ['*refund'] }, verdict: 'step_up' },
    { id: 'small', match: { tool: ['export'] }, when: 'args.limit > 10', verdict: 'modify', set: { limit: 10 } },
    { id: 'look-first', match: { tool: ['publish'], not_after: { tool: ['review'] } }, verdict: 'defer' },
  ],
}

export const clientOf = (tenant: TestTenant, role: 'agent' | 'platform' | 'approver', options?: EgretOptions) =>
  new Egret({ baseUrl: tenant.url, apiKey: tenant[role].key, ...options })

export const quietSession = (client: Egret, options?: SessionOptions) =>
  client.session({ agent: 'bot', onError() {}, ...options })

/** The policy holds the first of these calls, and allows the second. */
export const refund = { tool: 'refund', args: { amount: 100 }, id: 'call_1' }
export const search = { tool: 'search', args: { q: 'a' }, id: 'call_0' }

/** A `fetch` that keeps what it sends, and lets a test stand between the SDK and the gateway. */
export function tap(between: (send: () => Promise<Response>, path: string) => Promise<Response> = (send) => send()) {
  const sent: { path: string; headers: Record<string, string>; body: any }[] = []
  const tapped = (url: string, init: RequestInit) => {
    const path = url.replace(/^.*?(\/v1|\/\.well-known)/, '$1')
    sent.push({ path, headers: init.headers as any, body: init.body && JSON.parse(init.body as string) })
    return between(() => fetch(url, init), path)
  }
  return { sent, fetch: tapped }
}
