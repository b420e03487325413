// What a door hands to the gate.
import type { Digest } from '../core/crypto/hash.ts'
import type { DecisionEntry, Door, Mode, Outcome } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { StatedSignals } from '../core/reduce/signals.ts'
import type { Consultation } from './authority/port.ts'
import type { CallKey } from './keys.ts'
import type { Actor, Principal, Vote } from './people.ts'
import type { CallChannel } from './upstream.ts'

export interface Call {
  tool: string
  args: JsonObject
  /** An MCP client's own `_meta`. It is held with the call and goes to the upstream unread. */
  meta?: JsonObject
  server?: string
  provider?: string
  signals?: StatedSignals
  /** The caller has reduced the call itself: `args` is what it kept, and `argsHash` covers the whole. */
  reduced?: { argsHash: Digest; resource?: string }
}

/** The session that a call belongs to, which its first call opens. */
export interface SessionRef {
  /** Absent for the standing session. */
  id?: string
  /** Absent where a platform leaves it to the session. */
  agent?: string
  principal?: Principal
  /** The other names that the principal's token gives. */
  aliases?: string[]
  /** The principal's JWT, for an upstream that exchanges it. It is never stored. */
  subjectToken?: string
  /** A call does not open the session, and fails where nothing has. */
  mustBeOpen?: boolean
}

/** How long to keep the caller waiting for an answer that says more than "not yet". */
export interface WaitLimits {
  runningMs: number
  pendingMs: number
}

export const NO_WAIT: WaitLimits = { runningMs: 0, pendingMs: 0 }

/** Where people's answers to an earlier, held action stand. `Gate.redeem` gives it, for the same call made anew. */
export type PriorApproval =
  | { status: 'approved'; action: string; votes?: Vote[]; consultation?: Consultation }
  | { status: 'declined'; action?: string; votes?: Vote[] }
  | { status: 'pending'; action: string; reason: string }

export interface Submission {
  actor: Actor
  session: SessionRef
  door: Door
  /** The tenant's base URL as the caller reached it, for approval links. */
  tenantUrl: string
  call: Call
  mode: Mode
  /** The first that finds an earlier action decides. At most two may be stored, which `while_held` is not. */
  keys: CallKey[]
  /** The id that the caller's framework gave the call. */
  callId?: string
  claim?: string
  reportWithinMs?: number
  /** The caller has already stopped this call. It is decided and recorded, and nothing runs. */
  notAttempted?: { errorCode?: string }
  /** Runs nothing. A call that would not be held is not recorded, and a held one waits until it is submitted without this. */
  holdOnly?: boolean
  approval?: PriorApproval
  /** The hash of a signed intent that the door has checked. */
  intentHash?: Digest
  /** Members that the door adds to the decision record. The gate does not read them. */
  recordMembers?: Partial<DecisionEntry>
  /** The door's own data. It is kept with the action until that is erased, and handed back unread. */
  metadata?: JsonObject
  /** Asks for the decision's place in the chain. */
  showsLink?: boolean
  waitLimits: WaitLimits
  channel?: CallChannel
}

/** What the caller of a caller-mode action says became of it. */
export interface Report {
  outcome: Outcome
  result?: unknown
  resultHash?: Digest
  errorCode?: string
  errorMessage?: string
  /** When the caller says that the tool ended, which may be long before its report arrives. */
  executedAt?: string
  /** Where the caller signed its report: whether the door found the signature good, and the statement itself. */
  signed?: { valid: boolean; statement: JsonObject }
  /** For a door with no amendments: the report must end a released call. */
  mustEnd?: boolean
  /** Joins the action's. */
  metadata?: JsonObject
}
