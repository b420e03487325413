// Takes one person's name out of a tenant's keys, controls, history and chain. The tenant file is the admin's to edit.
import { isoTime } from '../core/duration.ts'
import { personKey } from '../gate/locator.ts'
import { NO_KEYS, type StoredKey } from './api-keys.ts'
import type { Author } from './caller.ts'
import { CANDIDATE, type StoredCandidate } from './candidate.ts'
import { historyRenamed } from './config-history.ts'
import { STANDING_APPROVALS, type StandingApprovals } from './standing-approvals.ts'
import type { TenantStore } from './tenant-store.ts'

const ERASED = '(erased)'
/** The other roles' keys are named for programs, and an agent's name is in the log. */
const PEOPLE: readonly StoredKey['role'][] = ['approver', 'admin', 'auditor']

/** Gives how many keys had the name. They are revoked, since a key acts under its name. */
export function eraseName(store: TenantStore, author: Author, name: string): number {
  const isTheirs = (other: unknown): boolean => typeof other === 'string' && personKey(other) === personKey(name)
  const renamed = (other: string): string => (isTheirs(other) ? ERASED : other)
  const unsigned = <Made extends { by: string }>(made: Made): Made => ({ ...made, by: renamed(made.by) })

  const stored = store.read('keys', NO_KEYS)
  const own = new Set(stored.keys.filter((key) => PEOPLE.includes(key.role) && isTheirs(key.name)))
  const keys = stored.keys.map((key) =>
    own.has(key)
      ? { ...key, name: ERASED, signing_key: undefined, revoked_at: key.revoked_at ?? isoTime(Date.now()) }
      : key,
  )
  const standing = store.read<StandingApprovals | null>(STANDING_APPROVALS, null)
  const candidate = store.read<StoredCandidate | null>(CANDIDATE.head, null)
  const values = {
    keys: { ...stored, keys },
    [STANDING_APPROVALS]: standing && { ...standing, approvals: standing.approvals.map(unsigned) },
    [CANDIDATE.head]: candidate && unsigned(candidate),
  }
  store.commit(author, {
    documents: Object.fromEntries(Object.entries(values).map(([id, value]) => [id, value && JSON.stringify(value)])),
    blobs: historyRenamed(store, renamed),
    state: { stops: store.state.stops.map(unsigned), windows: store.state.windows.map(unsigned) },
    events: [...own].filter((key) => !key.revoked_at).map(({ id }) => ({ event: 'key.revoked', data: { id } })),
  })
  // Last, since the author of the records above may be the person.
  store.eraseDetails((detail) => isTheirs(detail.by) || isTheirs(detail.name))
  return own.size
}
