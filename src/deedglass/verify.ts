// Checks a deed, or a chain of them, in the order that the format lays down.
import { utf8 } from '../core/crypto/bytes.ts'
import { verifyText } from '../core/crypto/ed25519.ts'
import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { canonicalize } from '../core/crypto/jcs.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { DEED_TAG, type Deed, genesisHash, SEAL_PREFIX } from './deed.ts'
import { type DeedFailure, fail, failureOf } from './failure.ts'
import { covers, type DeedKeys } from './keys.ts'
import { checkSchema } from './schema.ts'
import { schemaFault } from './shape.ts'
import { type JsonInput, readStrict } from './strict-json.ts'

/**
 * How to check a deed.
 *
 * @example
 * ```ts
 * const options: DeedOptions = { strict: true }
 * ```
 */
export interface DeedOptions {
  /** Also refuse a deed that is not in RFC 8785 form as it stands. */
  strict?: boolean
}

/**
 * The newest deed of a chain. Keep it, to check later that the chain goes on from there.
 *
 * @example
 * ```ts
 * const head: ChainHead = { seq: deed.body.seq, body_hash: deed.body_hash }
 * ```
 */
export interface ChainHead {
  seq: number
  body_hash: Digest
}

/**
 * How to check a chain of deeds.
 *
 * @example
 * ```ts
 * const options: ChainOptions = { after: savedHead, strict: true }
 * ```
 */
export interface ChainOptions extends DeedOptions {
  /** A head that is already trusted, for a chain that starts after it. */
  after?: ChainHead
}

/**
 * The deed, where it passed, or why it did not.
 *
 * @example
 * ```ts
 * const report: DeedReport = await verifyDeed(text, keys)
 * console.log(report.valid ? report.deed.id : report.code)
 * ```
 */
export type DeedReport = { valid: true; deed: Deed } | DeedFailure
/**
 * `count` is how many deeds passed. A chain that was cut at its end passes too: compare `head` with one you kept.
 *
 * @example
 * ```ts
 * const report: ChainReport = await verifyDeeds(deeds, keys)
 * if (report.valid) console.log(report.count, report.head)
 * ```
 */
export type ChainReport = ({ valid: true; org: string; head: ChainHead } | DeedFailure) & { count: number }

export const MAX_DEED_INPUT_BYTES: number = 64 * 1024
const MAX_DEED_BYTES = 16_384
/** From then on the format accepts no deed that only Ed25519 has sealed. */
const ED25519_ALONE_UNTIL = '2035-01-01T00:00:00.000Z'
const POST_QUANTUM = 'ML-DSA-65'

/**
 * Checks one deed's shape, hash and seal.
 *
 * @example
 * ```ts
 * const report = await verifyDeed(await readFile('deed.json'), await parseDeedKeys(keysText))
 * ```
 */
export async function verifyDeed(input: JsonInput, keys: DeedKeys, options: DeedOptions = {}): Promise<DeedReport> {
  let seq: number | null = null
  try {
    const { text, value } = readStrict(input, MAX_DEED_INPUT_BYTES)
    const body = isJsonObject(value.body) ? value.body : {}
    if (typeof body.seq === 'number') seq = body.seq
    checkIdentity(value, body)
    const deed = checkSchema(value)
    const canonical = canonicalize(deed)
    if (utf8(canonical).length > MAX_DEED_BYTES) fail('malformed', `A deed is at most ${MAX_DEED_BYTES} bytes.`)
    if (hashCanonical(body) !== deed.body_hash) fail('body_hash_mismatch', 'The body is not the one that was hashed.')
    await checkSeal(deed, keys)
    checkSealSuffices(deed, keys)
    if (options.strict && text !== canonical) fail('non_canonical', 'The deed is not in RFC 8785 form.')
    return { valid: true, deed }
  } catch (thrown) {
    return failureOf(thrown, seq)
  }
}

/**
 * Checks a chain of deeds. Stops at the first failure, and holds one deed at a time.
 *
 * @example
 * ```ts
 * const report = await verifyDeeds(deedLines(createReadStream('deeds.jsonl')), keys, { after: savedHead })
 * ```
 */
export async function verifyDeeds(
  inputs: Iterable<JsonInput> | AsyncIterable<JsonInput>,
  keys: DeedKeys,
  options: ChainOptions = {},
): Promise<ChainReport> {
  let last: Deed | undefined
  let count = 0
  let seq: number | null = null
  try {
    for await (const input of inputs) {
      const report = await verifyDeed(input, keys, options)
      if (!report.valid) return { ...report, count }
      seq = report.deed.body.seq
      checkLink(report.deed, last, last ? headOf(last) : options.after)
      last = report.deed
      count++
    }
    if (!last) fail('malformed', 'There is no deed to check.')
    return { valid: true, count, org: last.body.org, head: headOf(last) }
  } catch (thrown) {
    return { ...failureOf(thrown, seq), count }
  }
}

function checkIdentity(envelope: JsonObject, { deed_id, v }: JsonObject): void {
  if (envelope.object !== 'deed') schemaFault('object', 'must be "deed"')
  if (typeof envelope.id === 'string' && typeof deed_id === 'string' && envelope.id !== deed_id) {
    fail('id_mismatch', "The envelope's id is not the body's deed_id.")
  }
  if (typeof v === 'number' && v !== 1) fail('unsupported_version', `This verifier reads version 1, not ${v}.`)
}

async function checkSeal({ body, body_hash, seal, seal_key_id: id }: Deed, keys: DeedKeys): Promise<void> {
  if (id !== body.seal_key_id) fail('seal_key_mismatch', 'The envelope and the body name different keys.')
  if (keys.size === 0) fail('keys_missing', 'There are no keys to check the seal with.')
  const { key, verifier } = keys.get(id) ?? fail('seal_key_unknown', `The key ${id} is not in the key set.`)
  if (key.status === 'revoked') fail('seal_key_revoked', `The key ${id} was revoked.`)
  if (!covers(key, body.issued_at)) fail('seal_key_not_valid_at', `The key ${id} was not in use at ${body.issued_at}.`)
  if (!(await verifyText(verifier, DEED_TAG + body_hash, seal.slice(SEAL_PREFIX.length)))) {
    fail('seal_invalid', `The seal is not a signature of this body by ${id}.`)
  }
}

function checkSealSuffices({ body: { issued_at } }: Deed, keys: DeedKeys): void {
  if (issued_at >= ED25519_ALONE_UNTIL) fail('seal_missing', 'An Ed25519 seal alone is not accepted from 2035.')
  for (const { key } of keys.values()) {
    if (key.alg !== POST_QUANTUM || key.status === 'revoked' || !covers(key, issued_at)) continue
    fail('seal_missing', `The ${POST_QUANTUM} key ${key.id} was in use, and has not sealed this deed.`)
  }
}

function headOf({ body, body_hash }: Deed): ChainHead {
  return { seq: body.seq, body_hash }
}

function checkLink({ body }: Deed, last: Deed | undefined, head: ChainHead | undefined): void {
  if (last && body.org !== last.body.org) fail('chain_org_mismatch', 'The deed is of another org than the one before.')
  if (!head) {
    if (body.seq !== 1) fail('chain_seq_gap', `The chain starts at ${body.seq}, not 1.`)
    if (body.prev_hash !== genesisHash(body.org)) fail('chain_genesis_mismatch', "The link is not the org's genesis.")
    return
  }
  if (body.seq <= head.seq) fail('chain_seq_out_of_order', `Deed ${body.seq} comes after deed ${head.seq}.`)
  if (body.seq !== head.seq + 1) fail('chain_seq_gap', `Deed ${head.seq + 1} is missing.`)
  if (body.prev_hash !== head.body_hash)
    fail('chain_prev_hash_mismatch', 'The link is not the hash of the deed before.')
  if (last && body.issued_at < last.body.issued_at) fail('chain_time_regression', 'It is dated before the deed before.')
}
