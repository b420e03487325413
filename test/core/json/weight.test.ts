import { expect, test } from 'vitest'
import { jsonWeight, MAX_JSON_WEIGHT, quoteHeavy } from '../../../src/core/json/weight.ts'

const list = (count: number, item: (n: number) => string) => `[${Array.from({ length: count }, (_, n) => item(n))}]`
const objects = list(800_000, () => '{}')

test('takes 8 MiB of ordinary records, and not a third of that in empty objects or in names that never repeat', () => {
  const records = list(150_000, (n) => `{"id":${n},"name":"row ${n}","price":1.5,"tags":["a"]}`)
  expect(records.length).toBeGreaterThan(8_000_000)
  expect(jsonWeight(records)).toBeLessThan(MAX_JSON_WEIGHT)
  for (const text of [objects, list(210_000, (n) => `{"k${n}":0}`), '['.repeat(1_000_000)]) {
    expect(jsonWeight(text)).toBeGreaterThan(MAX_JSON_WEIGHT)
  }
})

test('takes brackets in a string for text', () => {
  expect(jsonWeight(JSON.stringify([`\\"${objects}`]))).toBeLessThan(objects.length + 100)
})

test('quotes only what is heavy, and gives up where that is not enough', () => {
  const text = `{"light":[{}],"heavy":${objects},"last":1}`
  const { heavy, ...rest } = JSON.parse(quoteHeavy(text, 1)!)
  expect([heavy === objects, rest]).toEqual([true, { light: [{}], last: 1 }])
  expect(quoteHeavy(text, 2)).toBeNull()
})
