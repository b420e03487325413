// Puts a tenant file in force: the first, which creates the tenant, or a later one.
import type { Engine } from '../core/policy/vocabulary.ts'
import type { Author } from './caller.ts'
import { ending, promotedBy } from './candidate.ts'
import { checkReplaces, historyBlobs } from './config-history.ts'
import { mergedName, tenantNotFound } from './lease.ts'
import { type Preconditions, withPublication } from './publish.ts'
import { type Extension, templateBinding } from './required-template.ts'
import { NO_SECRETS } from './secrets.ts'
import { createTenantKeys } from './tenant-keys.ts'
import type { TenantState, TenantStore } from './tenant-store.ts'

/** A tenant file that has been checked, as it was written, and its expanded policy in RFC 8785 form. */
export interface ConfigWrite extends Preconditions, Extension {
  config: string
  /** The file with what it inherits, where that is more than a policy. */
  merged?: string
  policy: string
  /** Creates the tenant under this slug, unless it exists. */
  createAs?: string
  /** The candidate that this file is. */
  promotes?: string
  /** The revision that this file was, and the one that must be in force. */
  restores?: number
  replaces?: number
}

/** The engine of the policy in force, which a preset that is named without a version keeps. */
export function engineInForce(store: TenantStore): Engine {
  return JSON.parse(store.text('policy') ?? '{}').v
}

/** Throws if the operator's locks refuse the extension. */
export function bindingOf(
  store: TenantStore,
  author: Author,
  extension: Extension,
): ReturnType<typeof templateBinding> {
  return templateBinding(author, store.state, extension, store.read('secrets', NO_SECRETS))
}

function documentsOf({ config, merged, policy }: ConfigWrite): Record<string, string | null> {
  return { config, [mergedName('config')]: merged ?? null, policy }
}

function rolloutAfter(store: TenantStore, { from, to, back }: NonNullable<Extension['move']>): TenantState['rollout'] {
  return back ? undefined : { from, to, engine: engineInForce(store) }
}

/** `slug` is absent where the tenant may not be created. */
export async function writeFirstConfig(
  store: TenantStore,
  author: Author,
  write: ConfigWrite,
  slug: string | undefined,
): Promise<void> {
  const binding = templateBinding(author, {}, write, NO_SECRETS)
  if (slug === undefined) throw tenantNotFound()
  const credentials = await createTenantKeys(store.id, store.keyring)
  const data = { kid: credentials.signing.kid, public_key: credentials.published[0]?.x ?? '' }
  const documents = { ...documentsOf(write), credentials: JSON.stringify(credentials) }
  const events = [{ event: 'tenant.created', data, detail: { slug } }, ...(binding.events ?? [])]
  const change = { ...binding, documents, events, blobs: historyBlobs(store, author, write) }
  store.create(slug, author, await withPublication(store, change))
}

export async function replaceConfig(store: TenantStore, author: Author, write: ConfigWrite): Promise<void> {
  const binding = bindingOf(store, author, write)
  if (write.replaces !== undefined) checkReplaces(store, write.replaces)
  const promotes = promotedBy(store, write)
  const ended = promotes === undefined ? undefined : ending(promotes, 'promoted')
  const change = await withPublication(store, {
    state: write.move ? { ...binding.state, rollout: rolloutAfter(store, write.move) } : binding.state,
    documents: { ...documentsOf(write), ...ended?.documents },
    events: [...(binding.events ?? []), ...(ended?.events ?? [])],
    blobs: historyBlobs(store, author, { ...write, promotes }),
  })
  if (change.events?.length || change.state) store.commit(author, change)
}
