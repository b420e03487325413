// Deedglass's published vectors.
import { createHash } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { hashCanonical } from '../../src/core/crypto/hash.ts'
import { canonicalize } from '../../src/core/crypto/jcs.ts'
import { kidOf } from '../../src/core/intent/keys.ts'
import { sealIntent } from '../../src/core/intent/sign.ts'
import { PUBLISHED_TEST_KEYS } from '../../src/core/intent/test-keys.ts'
import { sealDeed } from '../../src/deedglass/deed.ts'
import { deedLines, parseDeedKeys, verifyDeed, verifyDeeds } from '../../src/deedglass/index.ts'
import {
  DEEDGLASS_INTENT,
  requestDigest,
  requestFingerprint,
  verifyDeedglassIntent,
} from '../../src/deedglass/intent.ts'
import { hasOutside, OUTSIDE, readOutside } from '../support/outside.ts'

const read = (path: string) => readOutside(`vectors/deedglass/${path}`)
const json = (path: string) => JSON.parse(read(path))
const list = (folder: string) =>
  hasOutside ? readdirSync(join(OUTSIDE, 'vectors/deedglass', folder)).map((name) => `${folder}/${name}`) : []
const keys = () => parseDeedKeys(read('deeds/keys/test-keys.json'))
const bare = (key: string) => key.replace('ed25519:', '')

describe.skipIf(!hasOutside)("Deedglass's vectors", () => {
  it.each(list('deeds/valid').filter((path) => path.endsWith('.json')))('%s verifies and seals alike', async (path) => {
    expect(await verifyDeed(read(path), await keys(), { strict: true })).toMatchObject({ valid: true })
    const signer = await createSigner('', createHash('sha256').update('deedglass/test-vector-key/a').digest())
    expect(canonicalize(await sealDeed(signer, json(path).body))).toBe(read(path))
  })

  it('the chain verifies', async () => {
    const lines = deedLines([Buffer.from(read('deeds/valid/chain-01-04.jsonl'))])
    expect(await verifyDeeds(lines, await keys())).toMatchObject({ valid: true, count: 4, head: { seq: 4 } })
  })

  it.each(list('deeds/invalid'))('%s fails as stated', async (path) => {
    const { valid, code, seq, field, exit } = json(`${path}/expected.json`)
    const report = await verifyDeed(read(`${path}/deed.json`), await keys())
    expect(report).toMatchObject({ valid, code, seq, field, undecided: exit === 2 })
  })

  it.each(list('gate/digests'))('%s gives its digests', (path) => {
    const vector = json(path)
    expect(requestDigest(vector)).toBe(vector.request_digest)
    expect(requestFingerprint(vector.request_digest, {})).toBe(vector.fingerprint)
  })

  it.each(list('intents/valid'))('%s signs alike and passes', async (path) => {
    const { header, tool, args, headers = {}, now, sign, expected } = json(path)
    const { org, agent, keys: pairs } = json('intents/keys.json')
    const signer = await createSigner('', Buffer.from(pairs[sign.key].seed_hex, 'hex'))
    const { on_behalf_of, session, nonce } = sign
    const iat = Date.parse(sign.now)
    const args_digest = hashCanonical(JSON.parse(sign.args))
    const call = { org: sign.org, agent: sign.agent, tool: sign.tool, args_digest, on_behalf_of, session }
    const intent = {
      v: DEEDGLASS_INTENT.version,
      kid: await kidOf(signer.publicKey),
      ...call,
      nonce,
      iat,
      exp: iat + sign.ttl_ms,
    }
    expect(await sealIntent(signer, DEEDGLASS_INTENT.tag, intent)).toBe(header)
    expect(expected).toMatchObject({
      ok: true,
      args_digest,
      kid: intent.kid,
      args_canonical: canonicalize(JSON.parse(args)),
    })

    const refs = { on_behalf_of: headers['Deedglass-On-Behalf-Of'], session: headers['Deedglass-Session'] }
    const received = {
      org,
      agent,
      tool,
      args: JSON.parse(args),
      refs,
      publicKey: signer.publicKey,
      now: Date.parse(now),
    }
    expect(await verifyDeedglassIntent(header, received)).toEqual({
      hash: expected.intent_hash,
      nonce,
      keepUntil: Date.parse(expected.expires_at) + 120_000,
      refs: { on_behalf_of: expected.on_behalf_of || undefined, session: expected.session || undefined },
    })
  })

  it('every key in them is known as a test key', () => {
    const all: any[] = [...json('deeds/keys/test-keys.json').keys, ...Object.values(json('intents/keys.json').keys)]
    expect(all.map(({ public_key }) => PUBLISHED_TEST_KEYS.has(bare(public_key)))).toEqual(Array(5).fill(true))
  })
})
