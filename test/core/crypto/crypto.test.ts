import { createHash, createHmac } from 'node:crypto'
import { signAsync, verifyAsync } from '@noble/ed25519'
import { base64urlnopad } from '@scure/base'
import serialize from 'canonicalize'
import * as fc from 'fast-check'
import { afterEach, describe, expect, test, vi } from 'vitest'
import {
  createSigner,
  createVerifier,
  isSoundPublicKey,
  signCanonical,
  verifyCanonical,
} from '../../../src/core/crypto/ed25519.ts'
import { chainLink, hashCanonical, hashText } from '../../../src/core/crypto/hash.ts'
import { canonicalize } from '../../../src/core/crypto/jcs.ts'
import { createMac } from '../../../src/core/crypto/mac.ts'
import { createTokeniser } from '../../../src/core/crypto/pseudonym.ts'
import { seal, unseal } from '../../../src/core/crypto/seal.ts'

const runs = { seed: 1, numRuns: 25 }
const key32 = fc.uint8Array({ minLength: 32, maxLength: 32 })
const text = fc.string({ unit: 'grapheme' })
const hex = (digits: string) => new Uint8Array(Buffer.from(digits, 'hex'))

afterEach(() => vi.restoreAllMocks())

describe('canonical JSON', () => {
  test('sorts members by UTF-16 code unit, and writes numbers as ECMAScript does', () => {
    expect(canonicalize({ b: [1.0, -0, 1e21], '\uff5e': 1, '😀': 2, B: undefined, 10: null, 9: '\n' })).toBe(
      '{"10":null,"9":"\\n","b":[1,0,1e+21],"😀":2,"～":1}',
    )
  })

  test('agrees with another implementation, also where a long value is written in pieces', () => {
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => canonicalize(value) === serialize(value)),
      { ...runs, numRuns: 500 },
    )
    const odd = [
      new Date(0),
      Object('a'),
      Object(1),
      undefined,
      () => 1,
      { a: { toJSON: () => undefined }, b: Symbol() },
    ]
    const long = ['😀'.repeat(20_000), `a${'😀'.repeat(20_000)}`, '"\n'.repeat(20_000), Array(20_000).fill(odd[0])]
    for (const value of [odd, ...long, { [long[1] as string]: 1 }]) {
      const expected = serialize(value)!
      expect([canonicalize(value) === expected, hashCanonical(value)]).toEqual([true, hashText(expected)])
    }
    const cycle: unknown[] = []
    cycle.push(cycle)
    expect(() => canonicalize(cycle)).toThrow(TypeError)
  })

  test('does not depend on the order of members', async () => {
    await fc.assert(
      fc.property(fc.dictionary(text, fc.jsonValue()), (object) => {
        expect(canonicalize(Object.fromEntries(Object.entries(object).reverse()))).toBe(canonicalize(object))
      }),
      runs,
    )
  })

  test.each([[Number.NaN], [{ n: Number.POSITIVE_INFINITY }], [1n], [undefined], ['a\ud83d']])(
    'refuses %o',
    (value) => {
      expect(() => canonicalize(value)).toThrow()
    },
  )
})

describe('hashes', () => {
  test('agree with node:crypto', async () => {
    await fc.assert(
      fc.property(text, text, (key, message) => {
        expect(hashText(message)).toBe(`sha256:${createHash('sha256').update(message).digest('hex')}`)
        const mac = createMac(key)
        mac('an earlier message')
        expect(mac(message)).toBe(createHmac('sha256', key).update(message).digest('hex'))
      }),
      runs,
    )
  })

  test('a link covers the record and the bytes of the hash before it', () => {
    const genesis = chainLink({ n: 0 }, null)
    expect(genesis).toBe(hashCanonical({ n: 0 }))
    const expected = createHash('sha256').update('{"n":1}').update(genesis.slice(7), 'hex').digest('hex')
    expect(chainLink({ n: 1 }, genesis)).toBe(`sha256:${expected}`)
    for (const bad of ['sha256:zzzz', 'sha256:00', '']) expect(() => chainLink({}, bad)).toThrow()
  })

  test('a token ignores case and outer space, and differs by secret and type', () => {
    const token = createTokeniser('one')('email', 'ana@acme.example')
    expect(createTokeniser('one')('email', ' Ana@ACME.example\n')).toBe(token)
    expect(createTokeniser('two')('email', 'ana@acme.example')).not.toBe(token)
    expect(createTokeniser('one')('host', 'ana@acme.example').slice(-17)).not.toBe(token.slice(-17))
  })
})

test('a sealed text opens only with its key, in its place, unchanged', async () => {
  await fc.assert(
    fc.property(key32, text, fc.nat(), (key, secret, at) => {
      const sealed = seal(key, secret, 'here')
      expect(unseal(key, sealed, 'here')).toBe(secret)
      expect(seal(key, secret, 'here')).not.toEqual(sealed)
      expect(() => unseal(key, sealed, 'there')).toThrow()
      expect(() => unseal(key.with(0, key[0]! ^ 1), sealed, 'here')).toThrow()
      const place = at % sealed.length
      expect(() => unseal(key, sealed.with(place, sealed[place]! ^ 1), 'here')).toThrow()
    }),
    runs,
  )
})

describe.each(['WebCrypto', 'noble alone'])('Ed25519 through %s', (runtime) => {
  const enter = () => {
    if (runtime === 'WebCrypto') return
    vi.spyOn(crypto.subtle, 'importKey').mockRejectedValue(new DOMException('Unrecognized name', 'NotSupportedError'))
  }

  test('gives the first signature of RFC 8032', async () => {
    enter()
    const signer = await createSigner('k', hex('9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60'))
    expect(base64urlnopad.decode(signer.publicKey)).toEqual(
      hex('d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a'),
    )
    expect(Buffer.from(await signer.sign(new Uint8Array())).toString('hex')).toMatch(
      /^e5564300c360ac72.{96}655141438e7a100b$/,
    )
  })

  test("signs noble's bytes, and agrees with it on sound and damaged signatures", async () => {
    enter()
    const nativeSign = vi.spyOn(crypto.subtle, 'sign')
    await fc.assert(
      fc.asyncProperty(key32, fc.uint8Array(), fc.nat(511), async (seed, message, bit) => {
        const signer = await createSigner('k', seed)
        const signature = await signer.sign(message)
        expect(signature).toEqual(await signAsync(message, seed))
        const verify = (await createVerifier(signer.publicKey))!
        expect(await verify(message, signature)).toBe(true)
        const damaged = signature.with(bit >> 3, signature[bit >> 3]! ^ (1 << (bit & 7)))
        const publicKey = base64urlnopad.decode(signer.publicKey)
        expect([await verify(message, damaged), await verifyAsync(damaged, message, publicKey)]).toEqual([false, false])
      }),
      runs,
    )
    expect(nativeSign.mock.calls.length > 0).toBe(runtime === 'WebCrypto')
  })

  test('a malformed signature or another payload is false, not an error', async () => {
    enter()
    const signer = await createSigner('k', new Uint8Array(32).fill(7))
    const signature = await signCanonical(signer, { a: 1, b: null })
    expect(await verifyCanonical(signer.publicKey, { b: null, a: 1 }, signature)).toBe(true)
    expect(await verifyCanonical(signer.publicKey, { a: 1 }, signature)).toBe(false)
    for (const bad of ['', '!', signature.slice(4)]) {
      expect(await verifyCanonical(signer.publicKey, { a: 1, b: null }, bad)).toBe(false)
    }
    await expect(createSigner('k', new Uint8Array(16))).rejects.toThrow('32 bytes')
  })

  test.each([
    ['order 1', `01${'00'.repeat(31)}`],
    ['order 2', `ec${'ff'.repeat(30)}7f`],
    ['order 4', '00'.repeat(32)],
    ['order 8', 'c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a'],
    ['order 1, not canonical', `ee${'ff'.repeat(30)}7f`],
  ])('refuses a public key of %s', async (_, point) => {
    enter()
    const publicKey = base64urlnopad.encode(hex(point))
    expect(isSoundPublicKey(publicKey)).toBe(false)
    expect(await verifyCanonical(publicKey, {}, base64urlnopad.encode(hex(`01${'00'.repeat(63)}`)))).toBe(false)
  })
})
