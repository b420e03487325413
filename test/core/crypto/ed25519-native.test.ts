import { getPublicKeyAsync, Point } from '@noble/ed25519'
import { base64, base64urlnopad } from '@scure/base'
import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { fromBase64, fromBase64Url, toBase64 } from '../../../src/core/crypto/base64.ts'
import { usableKey } from '../../../src/core/crypto/ed25519-native.ts'

it('refuses every point of small order, with either sign, and a y that is not reduced', async () => {
  // A point times the group's order is its part of small order, and this one's part has order 8.
  const point = Point.fromHex(`03${'00'.repeat(31)}`)
  const generator = point.multiplyUnsafe(Point.CURVE().n - 1n).add(point)
  const small = Array.from({ length: 8 }, (_, times) => generator.multiplyUnsafe(BigInt(times + 1)).toBytes())
  expect(new Set(small.map(String)).size).toBe(8)
  const unreduced = new Uint8Array(32).fill(0xff).with(0, 0xee)
  for (const key of [...small, unreduced].flatMap((bytes) => [bytes, bytes.with(31, bytes[31]! ^ 0x80)])) {
    expect(usableKey(base64urlnopad.encode(key))).toBeNull()
  }
  const sound = await getPublicKeyAsync(new Uint8Array(32))
  expect(usableKey(base64urlnopad.encode(sound))).toEqual(sound)
})

it("reads and refuses the base64 that a library's codec does", async () => {
  const outcome = (decode: (text: string) => Uint8Array, text: string) => {
    try {
      return [...decode(text)]
    } catch {
      return null
    }
  }
  const text = fc.string({ unit: fc.constantFrom(...'AQgwB9+/-_= '), maxLength: 8 })
  const property = fc.property(text, fc.uint8Array(), (given, bytes) => {
    expect(outcome(fromBase64, given)).toEqual(outcome(base64.decode, given))
    expect(outcome(fromBase64Url, given)).toEqual(outcome(base64urlnopad.decode, given))
    expect(toBase64(bytes)).toBe(base64.encode(bytes))
  })
  await fc.assert(property, { seed: 6, numRuns: 500 })
})
