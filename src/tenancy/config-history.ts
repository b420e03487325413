// Every version of a tenant's file, with who applied it. None of it is in the lease, so no isolate holds it.
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { Page } from '../core/wire/common.ts'
import type { Revision } from '../core/wire/config.ts'
import type { Author } from './caller.ts'
import type { TenantStore } from './tenant-store.ts'

type Blobs = Record<string, string>

interface Written extends Pick<Revision, 'restores' | 'promotes'> {
  config: string
  policy: string
  move?: { to: string }
}

const COUNT = 'history/count'
const entryBlob = (revision: number): string => `history/revision/${revision}`
const fileBlob = (hash: Digest): string => `history/file/${hash}`

function storedEntry(store: TenantStore, revision: number): Revision | undefined {
  const text = store.blobText(entryBlob(revision))
  if (text === null) return undefined
  const { v: _, ...entry } = JSON.parse(text)
  return entry
}

function blobsOf(entry: Revision, file: string): Blobs {
  const { revision, hash } = entry
  return {
    [COUNT]: String(revision),
    [entryBlob(revision)]: JSON.stringify({ v: 1, ...entry }),
    [fileBlob(hash)]: file,
  }
}

/** A release that kept no history may have written the file in force, which then has no stored entry yet. */
export function revisionInForce(store: TenantStore): Revision {
  const count = Number(store.blobText(COUNT))
  const last = storedEntry(store, count)
  const hash = store.state.documents.config ?? ''
  if (last?.hash === hash) return last
  return { revision: count + 1, at: null, by: null, hash, engine: store.read<{ v: number }>('policy').v }
}

/** What to store with a write. Nothing where it changes neither the file nor the engine. */
export function historyBlobs(
  store: TenantStore,
  { name, role, keyId }: Author,
  { config, policy, restores, promotes, move }: Written,
): Blobs | undefined {
  const before = store.exists ? revisionInForce(store) : undefined
  const [hash, engine] = [hashText(config), JSON.parse(policy).v]
  if (before && before.hash === hash && before.engine === engine) return undefined
  const applied = { at: isoTime(Date.now()), by: { name, role, key: keyId } }
  return {
    ...(before?.at === null && blobsOf(before, store.text('config') ?? '')),
    ...blobsOf(
      { revision: (before?.revision ?? 0) + 1, ...applied, hash, engine, restores, promotes, moved_to: move?.to },
      config,
    ),
  }
}

/** The entries whose author `rename` changes, to be stored again. */
export function historyRenamed(store: TenantStore, rename: (name: string) => string): Blobs {
  const blobs: Blobs = {}
  for (let revision = Number(store.blobText(COUNT)); revision > 0; revision--) {
    const entry = storedEntry(store, revision)
    if (!entry?.by || rename(entry.by.name) === entry.by.name) continue
    blobs[entryBlob(revision)] = JSON.stringify({ v: 1, ...entry, by: { ...entry.by, name: rename(entry.by.name) } })
  }
  return blobs
}

/** Newest first, from the revision `from` down. */
export function listRevisions(store: TenantStore, limit: number, from = Number.POSITIVE_INFINITY): Page<Revision> {
  const inForce = revisionInForce(store)
  const first = Math.min(from, inForce.revision)
  const length = Math.min(limit, first)
  const data = Array.from({ length }, (_, back) => storedEntry(store, first - back) ?? inForce)
  return { data, next_cursor: first > length ? String(first - length) : null }
}

export function readRevision(store: TenantStore, revision: number): Revision & { text: string } {
  const inForce = revisionInForce(store)
  if (revision === inForce.revision) return { ...inForce, text: store.text('config') ?? '' }
  const entry = storedEntry(store, revision)
  if (entry) return { ...entry, text: store.blobText(fileBlob(entry.hash)) ?? '' }
  const message = `There is no revision ${revision}. The newest is ${inForce.revision}.`
  throw new EgretError('not_found', 'revision_not_found', message, { param: 'revision' })
}

export function checkReplaces(store: TenantStore, replaces: number): void {
  const { revision } = revisionInForce(store)
  if (revision === replaces) return
  const message = `Revision ${revision} is in force, and not ${replaces}. Look at the history again.`
  throw new EgretError('precondition_failed', 'config_changed', message, { param: 'replaces' })
}
