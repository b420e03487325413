// Approvals that an admin has made standing. They are one document of the tenant's, so every session's lease has them.

import { durationMs, isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { randomId } from '../core/ids.ts'
import type { StandingApprovalView, StandingRequest } from '../core/wire/remembered.ts'
import type { ApprovedTargets } from '../gate/remembered/approved.ts'
import type { StandingApproval } from '../gate/tenant.ts'
import type { Author } from './caller.ts'
import type { AdminEvent, TenantStore } from './tenant-store.ts'

type Stored = StandingApproval & Pick<StandingApprovalView, 'action' | 'tool' | 'reason' | 'by' | 'created_at'>

/** Stored, version 1. */
export interface StandingApprovals {
  v: 1
  approvals: Stored[]
}

export const STANDING_APPROVALS = 'remembered'
const MAX_STANDING_APPROVALS = 1000

export function listStanding(store: TenantStore): StandingApprovalView[] {
  return unexpired(store).map(viewOf).reverse()
}

export function makeStanding(
  store: TenantStore,
  author: Author,
  { action, duration, reason }: StandingRequest,
  approved: ApprovedTargets,
): StandingApprovalView {
  const approvals = unexpired(store)
  if (approvals.length >= MAX_STANDING_APPROVALS) {
    const message = `A tenant may have ${MAX_STANDING_APPROVALS} standing approvals. Revoke one first.`
    throw new EgretError('conflict', 'too_many_standing_approvals', message)
  }
  const now = store.journal.now()
  const times = { created_at: isoTime(now), expiresAt: now + durationMs(duration) }
  const added: Stored = { id: randomId('rem'), action, ...approved, reason, by: author.name, ...times }
  const view = viewOf(added)
  const data = { id: view.id, action, agent: view.agent, rules: view.rules.join(' '), expires_at: view.expires_at }
  save(store, author, [...approvals, added], { event: 'approval.remembered', data, detail: { reason } })
  return view
}

export function revokeStanding(store: TenantStore, author: Author, id: string): StandingApprovalView {
  const approvals = unexpired(store)
  const revoked = approvals.find((approval) => approval.id === id)
  if (!revoked) {
    throw new EgretError('not_found', 'standing_approval_not_found', 'No standing approval has this id.', {
      param: 'id',
    })
  }
  save(
    store,
    author,
    approvals.filter((approval) => approval !== revoked),
    { event: 'approval.revoked', data: { id } },
  )
  return viewOf(revoked)
}

function unexpired(store: TenantStore): Stored[] {
  const { approvals } = store.read<StandingApprovals>(STANDING_APPROVALS, { v: 1, approvals: [] })
  return approvals.filter(({ expiresAt }) => expiresAt > Date.now())
}

function save(store: TenantStore, author: Author, approvals: Stored[], event: AdminEvent): void {
  const text = approvals.length > 0 ? JSON.stringify({ v: 1, approvals } satisfies StandingApprovals) : null
  store.commit(author, { documents: { [STANDING_APPROVALS]: text }, events: [event] })
}

function viewOf({ expiresAt, rules, ...rest }: Stored): StandingApprovalView {
  return { ...rest, rules: rules.map(({ rule }) => rule), expires_at: isoTime(expiresAt) }
}
