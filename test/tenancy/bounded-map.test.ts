import { expect, it } from 'vitest'
import { BoundedMap } from '../../src/tenancy/bounded-map.ts'

it('drops what was set longest ago, by weight, and always keeps the newest', () => {
  const map = new BoundedMap<number>(10)
  const kept = () => ['a', 'b', 'c', 'd'].filter((key) => map.get(key) !== undefined)
  for (const key of ['a', 'b', 'a', 'c']) map.set(key, 1, 4)
  expect(kept()).toEqual(['a', 'c'])
  map.set('d', 1, 50)
  expect(kept()).toEqual(['d'])
})
