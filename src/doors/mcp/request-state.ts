// The `requestState` of an `input_required` result. It names an action, and never authorises one: sent twice, it
// collects the same ending twice. An upstream's own state stays in the Session object.

import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import { equalBytes } from '@noble/ciphers/utils.js'
import { utf8 } from '../../core/crypto/bytes.ts'
import { hashCanonical } from '../../core/crypto/hash.ts'
import { HOUR } from '../../core/duration.ts'
import type { McpVisit } from './peer.ts'
import type { RoutedCall } from './routing.ts'

export interface RequestState {
  action: string
  awaits: 'approval' | 'input' | 'connection'
  /** Which of the upstream's rounds of questions, or how often the client has waited for a person. */
  round: number
}

const LIFE_MS = HOUR
const STATE = /^(1\.(act_\w{26})\.(approval|input|connection)\.(\d{1,6})\.(\d{1,15}))\.([0-9a-f]{64})$/

function signature({ tenant, caller, session }: McpVisit, { tool, args }: RoutedCall, claims: string): string {
  const holder = [caller.role, caller.name, caller.principal?.ref, caller.session?.id ?? session]
  return tenant.mac(`mcp-state|${claims}|${JSON.stringify(holder)}|${tool}|${hashCanonical(args)}`)
}

export function writeState(visit: McpVisit, call: RoutedCall, { action, awaits, round }: RequestState): string {
  const claims = [1, action, awaits, round, Date.now() + LIFE_MS].join('.')
  return `${claims}.${signature(visit, call, claims)}`
}

export function readState(visit: McpVisit, call: RoutedCall, text: unknown): RequestState {
  const [, claims = '', action = '', awaits, round, expiresAt, given = ''] =
    (typeof text === 'string' && STATE.exec(text)) || []
  if (equalBytes(utf8(given), utf8(signature(visit, call, claims))) && Date.now() < Number(expiresAt)) {
    return { action, awaits: awaits as RequestState['awaits'], round: Number(round) }
  }
  const message = 'requestState is damaged or expired, or belongs to another call. Send the call without it.'
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, message, { reason: 'invalid_request_state' })
}
