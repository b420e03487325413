// Turns endings into deeds. A deed is for ever, so it names people and sessions only by pseudonym.
import { FINAL_STATUSES } from '../../core/evidence/record.ts'
import { parseActionId } from '../../core/ids.ts'
import { AGENT_NAME } from '../../core/names.ts'
import type { DeedBody } from '../../deedglass/deed.ts'
import { type Issuer, pseudonym, withPrefix } from '../../deedglass/issuer.ts'
import {
  amendmentDeedId,
  approvalStatusOf,
  executionOf,
  type Facts,
  modeOf,
  policyOf,
  readBackWitnessOf,
  requestDigestOf,
  witnessOf,
} from '../../deedglass/sections.ts'
import type { ActionFacts } from '../../gate/calls/show.ts'
import { personKey } from '../../gate/locator.ts'
import type { IndexEntry } from '../../gate/ports.ts'
import type { Env } from '../../platform/env.ts'
import { isTenantNotFound } from '../../tenancy/lease.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { sessionOf } from '../session.ts'
import type { DeedDraft } from './chain.ts'
import { deedsOf } from './object.ts'

const DEEDS_AT_ONCE = 500

const keyHolders = new WeakMap<object, boolean>()

/** Whether the tenant has a key of Deedglass's shape that is not revoked. */
export function mintsDeeds({ keys }: LeasedTenant): boolean {
  const holds =
    keyHolders.get(keys) ??
    [...keys.byId.values()].some(({ format, revoked_at }) => format === 'deedglass' && !revoked_at)
  keyHolders.set(keys, holds)
  return holds
}

/** For entries that the log has taken. It may be given the same ones again. */
export async function mintForEndings(
  env: Env,
  waitUntil: WaitUntil,
  tenantId: string,
  entries: readonly IndexEntry[],
): Promise<void> {
  const endings = entries.filter(({ status }) => FINAL_STATUSES.some((final) => final === status))
  if (endings.length === 0) return
  try {
    const tenant = await tenantById(env, tenantId, { waitUntil })
    // This isolate's lease may be older than the key that made a call.
    const due = mintsDeeds(tenant) ? endings : endings.filter(({ door }) => door === 'deedglass')
    const ids = [...new Set(due.map(({ id }) => id))]
    while (ids.length > 0) await mint(env, tenant, ids.splice(0, DEEDS_AT_ONCE))
  } catch (error) {
    if (!isTenantNotFound(error)) throw error
  }
}

/** Gives a deed to each of these actions that has ended and has none, and likewise to each read-back. */
export async function mint(env: Env, tenant: LeasedTenant, actionIds: string[]): Promise<void> {
  const places = actionIds.flatMap((id) => parseActionId(id) ?? [])
  const bySession = Array.from(
    Map.groupBy(places, ({ locator }) => locator),
    ([locator, own]) => sessionOf(env, tenant, locator).describe(own.map(({ position }) => position)),
  )
  const endedAt = ({ action }: ActionFacts): number => Date.parse(action.ended_at ?? '')
  const ended = (await Promise.all(bySession)).flat().filter(({ action }) => action.ended_at !== undefined)
  const drafts = ended.sort((a, b) => endedAt(a) - endedAt(b)).flatMap((described) => draftsOf(tenant, described))
  if (drafts.length > 0) await deedsOf(env, tenant).append(drafts)
}

/** A platform's key may be named for a person, and is the agent of the calls that name none. */
export function agentSection(issuer: Issuer, name: string): { id: string; name: string } {
  const id = pseudonym(issuer, 'agt', name)
  return { id, name: AGENT_NAME.test(name) ? name : id }
}

function draftsOf(issuer: Issuer, described: ActionFacts): DeedDraft[] {
  const own = draftOf(issuer, described)
  const witness = readBackWitnessOf(described.action)
  if (!witness) return [own]
  const amendment = { kind: 'amendment', deed_id: amendmentDeedId(described.action), amends: own.deed_id } as const
  return [own, { ...own, ...amendment, policy: null, approval: null, execution: null, witness }]
}

function draftOf(issuer: Issuer, described: ActionFacts): DeedDraft {
  const { action, intentHash = null } = described
  return {
    kind: 'action',
    deed_id: withPrefix('deed', action.id),
    agent: agentSection(issuer, action.agent),
    on_behalf_of: action.principal === undefined ? null : pseudonym(issuer, 'usr', personKey(action.principal)),
    session: action.session === undefined ? null : `ses_${parseActionId(action.id)?.locator}`,
    action: {
      id: action.id,
      tool: action.tool,
      connector: null,
      mode: modeOf(action),
      request_digest: requestDigestOf(issuer, described),
      intent_hash: intentHash,
      intent_signed: intentHash !== null,
    },
    policy: policyOf(issuer, described),
    approval: approvalSection(issuer, action),
    execution: executionOf(described),
    witness: witnessOf(action),
    cost: null,
    admin: null,
    amends: null,
  }
}

function approvalSection(issuer: Issuer, { id, approval, ended_at }: Facts): DeedBody['approval'] {
  const outcome = approval && approvalStatusOf(approval)
  if (!approval || !outcome || outcome === 'pending') return null
  const section = { id: withPrefix('apr', id), outcome, deed: null }
  if (outcome === 'expired' || outcome === 'cancelled')
    return { ...section, decided_by: [], decided_at: ended_at ?? null }
  const votes = approval.votes.filter(({ decision }) => (decision === 'approve') === (outcome === 'approved'))
  // The format wants someone named. Where the votes were erased first, this id stands for whoever they were.
  const names = votes.length > 0 ? votes.map(({ approver = '' }) => personKey(approver)) : [`erased|${id}`]
  const decided_by = [...new Set(names.map((name) => pseudonym(issuer, 'usr', name)))].sort()
  return { ...section, decided_by, decided_at: votes.at(-1)?.at ?? null }
}
