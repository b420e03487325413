// Cookies and access tokens are checked without storage, so those that were ended early are listed in the lease.
import { HOUR, MINUTE } from '../core/duration.ts'

export interface SignOuts {
  v: 1
  /** When each was ended, oldest first. A subject is a sign-in's id, or a principal's key for all of theirs. */
  ended: Record<string, number>
  /** Stands for the entries that did not fit: nothing issued until then is taken. */
  floor: number
}

/** What a cookie or a token says of itself. */
export interface Issued {
  id: string
  principal?: string
  issuedAt: number
}

export const SIGN_OUTS = 'sign-outs'
export const NO_SIGN_OUTS: SignOuts = { v: 1, ended: {}, floor: 0 }
/** No cookie or access token lasts longer, which is what keeps the list short. */
export const MAX_UNCHECKED_MS: number = HOUR
const KEPT_MS = MAX_UNCHECKED_MS + 5 * MINUTE
const MAX_ENTRIES = 2000

export function isEnded({ ended, floor }: SignOuts, { id, principal = '', issuedAt }: Issued): boolean {
  return id in ended || issuedAt <= Math.max(floor, ended[principal] ?? 0)
}

export function withEnded(before: SignOuts, subjects: string[], now: number): SignOuts {
  const kept = Object.entries(before.ended).filter(([subject, at]) => at > now - KEPT_MS && !subjects.includes(subject))
  const entries = [...kept, ...subjects.map((subject) => [subject, now] as const)]
  const floor = entries.at(-MAX_ENTRIES - 1)?.[1] ?? before.floor
  return { v: 1, ended: Object.fromEntries(entries.slice(-MAX_ENTRIES)), floor }
}
