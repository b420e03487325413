// A row's details, as a JSON array. An element is a detail, null for an erased one, or a string: several, sealed.
import type { RecordDetail } from '../core/evidence/record.ts'
import { isJsonObject } from '../core/json/value.ts'
import type { Vault } from './vault.ts'

type Details = (RecordDetail | null)[]

/** A record's `detail_hash` already ties a detail to its place. */
const PLACE = 'details'
/** Hashes, keyed tokens and the names of tools and servers. Any other member may name a person. */
const IMPERSONAL: ReadonlySet<string> = new Set([
  'salt',
  'args_hash',
  'result_hash',
  'request_hash',
  'intent_hash',
  'anchors',
  'sources',
  'server',
  'provider',
])

function isImpersonal(detail: RecordDetail | null): boolean {
  for (const name in detail) {
    const value = detail[name]
    const isEmpty = value === undefined || (isJsonObject(value) && Object.keys(value).length === 0)
    if (!isEmpty && !IMPERSONAL.has(name)) return false
  }
  return true
}

/** Records that commit together share one seal, and those with nothing personal need none. */
export function packDetails(vault: Vault, details: Details): string {
  const text = JSON.stringify(details)
  return details.every(isImpersonal) ? text : `["${vault.seal(text, PLACE)}"]`
}

export function unpackDetails(vault: Vault, text: string): Details {
  const stored: (RecordDetail | null | string)[] = JSON.parse(text)
  return stored.flatMap((one): Details => (typeof one === 'string' ? JSON.parse(vault.open(one, PLACE)) : [one]))
}
