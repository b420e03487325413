// What a door hands to the gate.
import type { Digest } from '../core/crypto/hash.ts'
import type { Door, Mode, Role } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { StatedSignals } from '../core/reduce/signals.ts'
import type { CallChannel } from './upstream.ts'

export interface Call {
  tool: string
  args: JsonObject
  server?: string
  provider?: string
  signals?: StatedSignals
  /** The caller has reduced the call itself: `args` is what it kept, and `argsHash` covers the whole. */
  reduced?: { argsHash: Digest; resource?: string }
}

export interface Principal {
  type: 'human' | 'service'
  ref: string
  labels?: Record<string, string>
}

/** Who is asking. An agent reaches only its own sessions. */
export interface Actor {
  role: Role
  name: string
  /** Where the credential is one person's: it reaches only that principal's sessions. */
  principal?: string
}

/** The session that a call belongs to, which its first call opens. */
export interface SessionRef {
  /** Absent for the standing session. */
  id?: string
  /** Absent where a platform leaves it to the session. */
  agent?: string
  principal?: Principal
}

/** How long to keep the caller waiting for an answer that says more than "not yet". */
export interface WaitLimits {
  runningMs: number
  pendingMs: number
}

export interface Submission {
  actor: Actor
  session: SessionRef
  door: Door
  /** The tenant's base URL as the caller reached it, for approval links. */
  tenantUrl: string
  call: Call
  mode: Mode
  idempotencyKey?: string
  /**
   * For a door with no idempotency keys: the same call joins an earlier one that is still open, or whose ending
   * no caller has collected.
   */
  join?: true
  /** A call whose key is new takes up the same call that was held and has not ended, and so asks nobody twice. */
  joinHeld?: boolean
  /** The id that the caller's framework gave the call. */
  callId?: string
  claim?: string
  reportWithinMs?: number
  /** The caller has already stopped this call. It is decided and recorded, and nothing runs. */
  notAttempted?: { errorCode?: string }
  /** The caller's number for the call, which no other in the session may have. The session must be open already. */
  seq?: number
  claimedPrevHash?: Digest
  /** The hash of a signed intent that the door has checked. */
  intentHash?: Digest
  /** The door's own data. It is kept in the decision's detail and handed back unread. */
  note?: JsonObject
  waitLimits: WaitLimits
  channel?: CallChannel
}
