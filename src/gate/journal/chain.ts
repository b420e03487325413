import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { utf8 } from '../../core/crypto/bytes.ts'
import { type Digest, hashCanonical, linkBytes } from '../../core/crypto/hash.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { type Entry, RECORD_VERSION, type RecordBody, type RecordDetail } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { MAX_RECORD_BYTES } from '../../core/limits.ts'
import type { Commit } from './store.ts'

const SALT_BYTES = 16

/** A record before it has its place. */
export interface Draft {
  entry: Entry
  detail?: JsonObject
}

export interface ChainName {
  tenant: string
  chain: string
}

export interface Head {
  /** The position that the next record takes. */
  next: number
  hash: Digest | null
  at: number
}

export function headAfter(commit: Commit | undefined): Head {
  const text = commit?.bodies.at(-1)
  if (commit === undefined || text === undefined) return { next: 0, hash: null, at: 0 }
  const { prev }: RecordBody = JSON.parse(text)
  return { next: commit.position + commit.bodies.length, hash: linkBytes(utf8(text), prev), at: commit.at }
}

/** Places drafts after `head`, at time `at`. */
export function extendChain(
  name: ChainName,
  head: Head,
  at: number,
  drafts: readonly Draft[],
): { bodies: string[]; details: RecordDetail[]; head: Head } {
  const salts = bytesToHex(randomBytes(SALT_BYTES * drafts.length))
  const time = isoTime(at)
  const bodies: string[] = []
  const details: RecordDetail[] = []
  let { next, hash } = head
  for (const [index, draft] of drafts.entries()) {
    const detail = { ...draft.detail, salt: salts.slice(index * 2 * SALT_BYTES, (index + 1) * 2 * SALT_BYTES) }
    const body: RecordBody = {
      ...draft.entry,
      v: RECORD_VERSION,
      tenant: name.tenant,
      chain: name.chain,
      position: next++,
      prev: hash,
      at: time,
      detail_hash: hashCanonical(detail),
    }
    const text = canonicalize(body)
    const bytes = utf8(text)
    if (bytes.length > MAX_RECORD_BYTES) {
      const message = `The ${body.type} record would be ${bytes.length} bytes; the limit is ${MAX_RECORD_BYTES}.`
      throw new EgretError('too_large', 'record_too_large', message)
    }
    hash = linkBytes(bytes, hash)
    bodies.push(text)
    details.push(detail)
  }
  return { bodies, details, head: { next, hash, at } }
}
