// What the Tenant object tells an isolate, and where the documents that it names are kept.
import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { PolicyWindow, Stop } from '../gate/tenant.ts'

export { LEASE_MS } from '../core/limits.ts'

export interface Lease {
  v: 1
  slug: string
  /** Rises with every change. */
  version: number
  /** The hash of each document's text, by the document's name. */
  documents: Record<string, Digest>
  stops: Stop[]
  windows: PolicyWindow[]
  openBreakers: string[]
}

/** A lease with the text of documents, by name. */
export interface Snapshot {
  lease: Lease
  texts: Record<string, string>
}

/** The document that holds a tenant file with what it inherits. Only a file that inherits more than a policy has one. */
export function mergedName(file: string): string {
  return `${file}/merged`
}

export function snapshotPrefix(tenant: string): string {
  return `v1/document/${tenant}/`
}

export function snapshotKey(tenant: string, hash: Digest): string {
  return snapshotPrefix(tenant) + hash
}

/** Holds a tenant's id as a hint, which spares the Directory. The tenant's lease confirms it. */
export function slugKey(slug: string): string {
  return `v1/slug/${slug}`
}

export function tenantNotFound(): EgretError {
  return new EgretError('not_found', 'tenant_not_found', 'There is no such tenant.')
}

export function isTenantNotFound(error: unknown): boolean {
  return error instanceof EgretError && error.code === 'tenant_not_found'
}
