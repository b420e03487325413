// Publishing a policy and a catalogue: the two documents that decisions name by hash.
import { parseTenantFile } from '../core/config/tenant-file.ts'
import { signText } from '../core/crypto/ed25519.ts'
import { hashText } from '../core/crypto/hash.ts'
import { canonicalize } from '../core/crypto/jcs.ts'
import { EgretError } from '../core/errors.ts'
import { catalogueText } from '../core/evidence/catalogue-signature.ts'
import { buildCatalogue, catalogueEntries, type GivenEntry } from '../core/policy/catalogue.ts'
import { CANDIDATE } from './candidate.ts'
import { mergedName } from './lease.ts'
import { openTenantKeys } from './tenant-keys.ts'
import type { Change, TenantStore } from './tenant-store.ts'

type Documents = NonNullable<Change['documents']>

export interface Preconditions {
  ifMatch?: string
  ifNoneMatch?: string
}

/**
 * A document whose name starts so is `{v: 1, tools, upstream?, local?}`, and adds those tools to the catalogue. One
 * that names an upstream is that server's own word, and counts only while the tenant marks it as trusted.
 */
export const CATALOGUE_SOURCE = 'catalogue/'

export function etagOf(configHash: string): string {
  return `"${configHash.slice(-32)}"`
}

/** `etag` is undefined where the tenant does not exist yet. */
export function checkPreconditions({ ifMatch, ifNoneMatch }: Preconditions, etag: string | undefined): void {
  // A proxy that compresses an answer marks its tag as weak, and shells drop the quotes.
  const bare = (tag: string): string => tag.trim().replace(/^W\//, '').replaceAll('"', '')
  const matches = (header: string): boolean =>
    etag !== undefined && header.split(',').some((tag) => ['*', bare(etag)].includes(bare(tag)))
  if (ifMatch !== undefined && !matches(ifMatch)) {
    const message = 'The config is not the one that If-Match names. Read it again, and reapply the change.'
    throw new EgretError('precondition_failed', 'config_changed', message, { param: 'If-Match' })
  }
  if (ifNoneMatch !== undefined && matches(ifNoneMatch)) {
    throw new EgretError('precondition_failed', 'config_exists', 'The config already exists.', {
      param: 'If-None-Match',
    })
  }
}

/** Where two sources speak of one name or alias, the earlier is believed. */
function mergeSources(sources: GivenEntry[][]): GivenEntry[] {
  const taken = new Set<string>()
  return sources.flatMap((source) => {
    const entries = source
      .filter(({ name }) => !taken.has(name))
      .map((entry) => ({ ...entry, aliases: entry.aliases?.filter((alias) => !taken.has(alias)) }))
    for (const { name, aliases = [] } of entries) for (const claimed of [name, ...aliases]) taken.add(claimed)
    return entries
  })
}

type DocumentChange = Change & { documents: Documents }

/** A document's text once the change is made. Empty for one that is absent. */
function textAfter(store: TenantStore, { documents }: DocumentChange, name: string): string {
  return (name in documents ? documents[name] : store.exists ? store.text(name) : null) ?? ''
}

function catalogueOf(store: TenantStore, change: DocumentChange, name: string): string {
  const file = textAfter(store, change, mergedName(name)) || textAfter(store, change, name)
  const config = parseTenantFile(JSON.parse(file))
  const sources = Object.keys({ ...(store.exists && store.state.documents), ...change.documents })
    .filter((name) => name.startsWith(CATALOGUE_SOURCE))
    .sort()
    .map((name) => textAfter(store, change, name))
    .filter((text) => text !== '')
    .map((text): { tools: GivenEntry[]; upstream?: string; local?: true } => JSON.parse(text))
    .filter(
      ({ upstream, local }) =>
        upstream === undefined || (local ? config.local_servers : config.upstreams)?.[upstream]?.trusted,
    )
    .map(({ tools }) => tools)
  return canonicalize(buildCatalogue(mergeSources([catalogueEntries(config.catalogue), ...sources])))
}

/** `change`, with the candidate's catalogue as it follows from it, and a record where the candidate differs. */
export function withCandidatePublication(store: TenantStore, change: DocumentChange): DocumentChange {
  const text = (name: string): string => textAfter(store, change, name)
  if (text(CANDIDATE.head) === '') return change
  const catalogue = catalogueOf(store, change, CANDIDATE.config)
  if (!change.documents[CANDIDATE.head] && store.state.documents[CANDIDATE.catalogue] === hashText(catalogue))
    return change
  const data = {
    id: JSON.parse(text(CANDIDATE.head)).id,
    config: hashText(text(CANDIDATE.config)),
    policy: hashText(text(CANDIDATE.policy)),
    catalogue: hashText(catalogue),
  }
  const events = [...(change.events ?? []), { event: 'candidate.written', data }]
  return { ...change, documents: { ...change.documents, [CANDIDATE.catalogue]: catalogue }, events }
}

/** `given`, with the catalogues that follow from it, and a signed record where anything published differs. */
export async function withPublication(store: TenantStore, given: DocumentChange): Promise<Change> {
  const change = withCandidatePublication(store, given)
  const before = store.exists ? store.state.documents : {}
  const text = (name: string): string => textAfter(store, change, name)
  const catalogue = catalogueOf(store, change, 'config')
  const hashes = { config: hashText(text('config')), policy: hashText(text('policy')), catalogue: hashText(catalogue) }
  if (Object.entries(hashes).every(([name, hash]) => before[name] === hash)) return change

  const { signer } = await openTenantKeys(store.id, store.keyring, JSON.parse(text('credentials')))
  const signature = await signText(signer, catalogueText(store.id, hashes.catalogue))
  // The Ledger learns from this record that it has witnesses to send to.
  const witnesses: number | undefined = JSON.parse(text('config')).witnesses?.length
  const written = {
    event: 'config.written',
    data: { ...hashes, catalogue_kid: signer.kid, catalogue_signature: signature, ...(witnesses ? { witnesses } : {}) },
  }
  return { ...change, documents: { ...change.documents, catalogue }, events: [...(change.events ?? []), written] }
}
