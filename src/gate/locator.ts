// Names that are derived under a tenant's permanent secret, so that no object's name reveals whose it is.
import type { Tenant } from './tenant.ts'

/** 96 bits. */
const LOCATOR_DIGITS = 24

export function sessionLocator(tenant: Tenant, id: string): string {
  return tenant.mac(`session|${id}`).slice(0, LOCATOR_DIGITS)
}

/** The session that an agent's calls for one principal share when they name none. */
export function standingLocator(tenant: Tenant, agent: string, principal: string | undefined): string {
  return tenant.mac(`standing|${JSON.stringify([agent, principal])}`).slice(0, LOCATOR_DIGITS)
}

/** One person however their name is cased or composed. */
export function personKey(name: string): string {
  return name.normalize('NFKC').trim().toLowerCase()
}

/** Erasure and budgets go by this, so they cover every spelling of a principal. */
export function principalKey(tenant: Tenant, ref: string): string {
  return tenant.mac(`principal|${personKey(ref)}`).slice(0, 32)
}

export function approverKey(tenant: Tenant, name: string): string {
  return tenant.mac(`approver|${personKey(name)}`).slice(0, 32)
}
