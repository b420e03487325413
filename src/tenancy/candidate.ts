// A candidate is a tenant file that judges each call beside the one in force, and enforces nothing.
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { randomId } from '../core/ids.ts'
import type { CandidateHead } from '../core/wire/config.ts'
import type { Author } from './caller.ts'
import type { Change, TenantStore } from './tenant-store.ts'

/** The names of its documents. Only a tenant that has a candidate has them. */
export const CANDIDATE = {
  head: 'candidate',
  config: 'candidate/config',
  merged: 'candidate/config/merged',
  policy: 'candidate/policy',
  catalogue: 'candidate/catalogue',
} as const

export interface StoredCandidate {
  v: 1
  id: string
  created_at: string
  by: string
  /** The hash of the file that was in force when this one was proposed. */
  beside: Digest
}

type DocumentChange = Required<Pick<Change, 'documents' | 'events'>>

export function candidateHead(store: TenantStore): CandidateHead {
  const stored = store.read<StoredCandidate | null>(CANDIDATE.head, null)
  if (!stored) throw new EgretError('not_found', 'candidate_not_found', 'This tenant has no candidate.')
  const { id, created_at, by, beside } = stored
  const { documents } = store.state
  return { id, created_at, by, policy: documents[CANDIDATE.policy] ?? '', outdated: beside !== documents.config }
}

/** The same file again keeps its id, and so its counts, unless the file in force has changed meanwhile. */
export function proposal(
  store: TenantStore,
  author: Author,
  { config, merged, policy }: { config: string; merged?: string; policy: string },
): DocumentChange['documents'] {
  const { documents } = store.state
  if (documents[CANDIDATE.config] === hashText(config) && !candidateHead(store).outdated) return {}
  const head: StoredCandidate = {
    v: 1,
    id: randomId('cand'),
    created_at: isoTime(Date.now()),
    by: author.name,
    beside: documents.config ?? '',
  }
  return {
    [CANDIDATE.head]: JSON.stringify(head),
    [CANDIDATE.config]: config,
    [CANDIDATE.merged]: merged ?? null,
    [CANDIDATE.policy]: policy,
  }
}

/** The candidate, which must be the one with this id where one is given. */
export function candidateNamed(store: TenantStore, id: string | undefined): CandidateHead {
  const head = candidateHead(store)
  if (id === undefined || id === head.id) return head
  const message = 'Another candidate has taken the place of that one. Look at it first.'
  throw new EgretError('precondition_failed', 'candidate_changed', message, { param: 'id' })
}

export function ending(id: string, how: 'promoted' | 'dropped'): DocumentChange {
  const documents = Object.fromEntries(Object.values(CANDIDATE).map((name) => [name, null]))
  return { documents, events: [{ event: `candidate.${how}`, data: { id } }] }
}

/** The id of the candidate that a write puts in force: the one that it names, or one with the very same file. */
export function promotedBy(store: TenantStore, write: { config: string; promotes?: string }): string | undefined {
  if (write.promotes === undefined) {
    const proposed = store.state.documents[CANDIDATE.config]
    return proposed && proposed === hashText(write.config) ? candidateHead(store).id : undefined
  }
  if (!candidateNamed(store, write.promotes).outdated) return write.promotes
  const message =
    'The file in force has changed since this candidate was proposed, and promoting it would undo that. Propose it again.'
  throw new EgretError('precondition_failed', 'config_changed', message)
}
