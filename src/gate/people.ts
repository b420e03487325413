// Who asks the gate, whom a call is made for, and who answers for it.
import type { Digest } from '../core/crypto/hash.ts'
import type { AnswerEntry, Role } from '../core/evidence/record.ts'

/** Who is asking. An agent reaches only its own sessions. */
export interface Actor {
  role: Role
  name: string
  /** Where the credential is one person's: it reaches only that principal's sessions. */
  principal?: string
  /** The other names that an approver's token gave. */
  aliases?: string[]
}

export interface Principal {
  type: 'human' | 'service'
  ref: string
  labels?: Record<string, string>
}

export interface Vote {
  decision: AnswerEntry['decision']
  approver: string
  /** The other names that the approver's token gave. They can keep a vote from counting, and never make one count. */
  aliases?: string[]
  at: number
  reason?: string
  shownTextHash?: Digest
  remember?: AnswerEntry['remember']
  /** The approver's name is gone, and is empty here. The vote can no longer be told from another, so it does not count. */
  isErased?: true
}

export function namesOf({ approver, aliases = [] }: Pick<Vote, 'approver' | 'aliases'>): string[] {
  return [approver, ...aliases]
}

/** A vote as a door brings it. */
export interface Answer extends Omit<Vote, 'at' | 'shownTextHash' | 'isErased'> {
  via: AnswerEntry['via']
  /** The text that the person saw, or a digest of it that the caller keyed for itself. */
  shown?: { text: string } | { hash: Digest }
  /** The arguments that the person saw. Where given, the vote counts only if they are the held ones. */
  argsHash?: Digest
  /** The door does not know who answered, so the vote cannot be told from an earlier one. */
  isAnonymous?: boolean
}
