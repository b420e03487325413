// Publishing a policy and a catalogue: the two documents that decisions name by hash.
import { parseTenantFile } from '../core/config/tenant-file.ts'
import { signText } from '../core/crypto/ed25519.ts'
import { hashText } from '../core/crypto/hash.ts'
import { canonicalize } from '../core/crypto/jcs.ts'
import { EgretError } from '../core/errors.ts'
import { catalogueText } from '../core/evidence/catalogue-signature.ts'
import { buildCatalogue, catalogueEntries, type GivenEntry } from '../core/policy/catalogue.ts'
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

/** `change`, with the catalogue that follows from it, and a signed record where anything published differs. */
export async function withPublication(store: TenantStore, change: Change & { documents: Documents }): Promise<Change> {
  const before = store.exists ? store.state.documents : {}
  const text = (name: string): string => (name in change.documents ? change.documents[name] : store.text(name)) ?? ''
  const config = parseTenantFile(JSON.parse(text('config')))
  const sources = [...new Set([...Object.keys(before), ...Object.keys(change.documents)])]
    .filter((name) => name.startsWith(CATALOGUE_SOURCE) && text(name) !== '')
    .sort()
    .map((name): { tools: GivenEntry[]; upstream?: string; local?: true } => JSON.parse(text(name)))
    .filter(
      ({ upstream, local }) =>
        upstream === undefined || (local ? config.local_servers : config.upstreams)?.[upstream]?.trusted,
    )
    .map(({ tools }) => tools)
  const file = catalogueEntries(config.catalogue)
  const catalogue = canonicalize(buildCatalogue(mergeSources([file, ...sources])))
  const hashes = { config: hashText(text('config')), policy: hashText(text('policy')), catalogue: hashText(catalogue) }
  if (Object.entries(hashes).every(([name, hash]) => before[name] === hash)) return change

  const { signer } = await openTenantKeys(store.id, store.keyring, JSON.parse(text('credentials')))
  const signature = await signText(signer, catalogueText(store.id, hashes.catalogue))
  const written = {
    event: 'config.written',
    data: { ...hashes, catalogue_kid: signer.kid, catalogue_signature: signature },
  }
  return { ...change, documents: { ...change.documents, catalogue }, events: [...(change.events ?? []), written] }
}
