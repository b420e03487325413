import type { Digest } from '../../core/crypto/hash.ts'
import type { CloseEntry } from '../../core/evidence/record.ts'
import type { ChainName } from '../journal/chain.ts'
import type { Principal } from '../people.ts'

export const SESSION_INFO = 'session'

/** Stored, version 1. It outlives a purge, and so keeps the chain from restarting. */
export interface SessionInfo extends ChainName {
  v: 1
  agent: string
  standing: boolean
  closed?: CloseEntry['cause']
  /** Absent once erased. */
  personal?: {
    id?: string
    principal?: Principal
    /** The other names that the principal's tokens have given. */
    aliases?: string[]
    /** Until the index has answered: from which position, and since when, the session is the principal's. */
    pendingLink?: { from: number; at: number }
    /** Until the index has answered: when each approver answered here, by their keyed hash. */
    pendingApprovers?: Record<string, number>
    /** Of the newest request. */
    requestHash?: Digest
    /** Sealed. */
    secrets?: Uint8Array
  }
  /** No action before this position is open. */
  openFrom: number
  /** No action before this position still has its payload. */
  replaysFrom: number
  /** No action before this position is owed a read-back. Absent where none is. */
  readBacksFrom?: number
  /** A standing session counts as active until then, for the sake of a retry, which writes no record. */
  activeUntil?: number
  /** When expired data is next removed. Null where none is left. */
  sweepAt: number | null
}

export function owesLinks({ personal }: SessionInfo): boolean {
  return personal?.pendingLink !== undefined || personal?.pendingApprovers !== undefined
}

/** Every name of the person that the session acts for. */
export function principalNames({ personal }: SessionInfo): string[] {
  return personal?.principal ? [personal.principal.ref, ...(personal.aliases ?? [])] : []
}
