import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { actionId, idFrom, parseActionId, randomId } from '../../src/core/ids.ts'

test("an action's id gives back its locator and position", async () => {
  const locator = fc.uint8Array({ minLength: 12, maxLength: 12 }).map((bytes) => Buffer.from(bytes).toString('hex'))
  await fc.assert(
    fc.property(fc.record({ locator, position: fc.integer({ min: 0, max: 2 ** 32 - 1 }) }), (place) => {
      expect(parseActionId(actionId(place))).toEqual(place)
    }),
    { seed: 1 },
  )
})

test('ids are right-aligned Crockford base32', () => {
  expect(actionId({ locator: '0'.repeat(24), position: 18 })).toBe(`act_${'0'.repeat(25)}j`)
  expect(idFrom('key', new Uint8Array(32).fill(255))).toBe(`key_7${'z'.repeat(25)}`)
  expect(randomId('req')).not.toBe(randomId('req'))
})

test.each([
  `act_8${'0'.repeat(25)}`,
  `act_${'0'.repeat(25)}u`,
  `act_${'0'.repeat(25)}A`,
  'act_0',
  `key_${'0'.repeat(26)}`,
])('%s is no action id', (id) => expect(parseActionId(id)).toBeNull())
