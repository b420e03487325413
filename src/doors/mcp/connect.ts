// Asks an MCP client to have its user connect an account, by URL elicitation.
import { ProtocolErrorCode } from '@modelcontextprotocol/server'
import { SECOND } from '../../core/duration.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { listConnections } from '../../outbound/user-oauth/client.ts'
import { reachSession } from '../reach.ts'
import type { McpVisit } from './peer.ts'
import type { Outcome } from './reply.ts'

export const CONNECT_KEY = 'connect'
const POLL_MS = SECOND / 2

function paramsOf({ refusal }: ActionView, upstream: string): JsonObject {
  return { mode: 'url', url: refusal?.connect_url, message: `Connect your ${upstream} account to use its tools.` }
}

/** The `inputRequests` of revision 2026-07-28. */
export function connectRequest(action: ActionView, upstream: string): JsonObject {
  return { [CONNECT_KEY]: { method: 'elicitation/create', params: paramsOf(action, upstream) } }
}

/** In revision 2025-11-25 the request fails, and the client makes it again. Some show only the message. */
export function connectError(action: ActionView, upstream: string): Outcome {
  const elicitations = [{ ...paramsOf(action, upstream), elicitationId: action.id }]
  return { error: { code: ProtocolErrorCode.UrlElicitationRequired, message: action.reason, data: { elicitations } } }
}

/** Whether the principal has connected since the call was refused. A client comes back as soon as it opens the link. */
export async function hasConnected(
  visit: McpVisit,
  upstream: string,
  refused: ActionView,
  waitMs: number,
): Promise<boolean> {
  const { gate, actor, session } = reachSession(visit, { id: visit.session })
  const principal = session.principal?.ref ?? (await gate.principal(actor, session))
  if (principal === undefined) return false
  for (const endsAt = Date.now() + waitMs; ; await scheduler.wait(POLL_MS)) {
    const { data } = await listConnections(visit, { principal, upstream }, 1)
    if (data.some(({ connected_at }) => connected_at >= refused.created_at)) return true
    if (Date.now() >= endsAt) return false
  }
}
