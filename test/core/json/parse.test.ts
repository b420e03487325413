import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalize } from '../../../src/core/crypto/jcs.ts'
import { EgretError } from '../../../src/core/errors.ts'
import { parseJson } from '../../../src/core/json/parse.ts'

function refusalOf(text: string, maxDepth = 8) {
  try {
    parseJson(text, maxDepth)
    return null
  } catch (error) {
    if (!(error instanceof EgretError)) throw error
    return { code: error.code, param: error.extras.param, message: error.message }
  }
}

test.each([
  ['{"a":1,"a":2}', 'duplicate_member', 'a'],
  ['{"x":[0,{"a":1,"\\u0061":2}]}', 'duplicate_member', 'x[1].a'],
  ['{"__proto__":1,"__proto__":2}', 'duplicate_member', '__proto__'],
  ['{"n":9007199254740992}', 'unsafe_number', 'n'],
  ['[1,-1e999]', 'unsafe_number', '[1]'],
  ['{"s":"\\ud83d"}', 'invalid_unicode', 's'],
  ['{"a":[[[[[[[[1]]]]]]]]}', 'too_deep', 'a'],
  ['{"a":', 'invalid_json', undefined],
])('refuses %s', (text, code, param) => expect(refusalOf(text)).toMatchObject({ code, param }))

test.each([
  '{"a":{"a":1},"b":[{"a":1},{"a":1}]}',
  '{"a":"\\\\","b":"\\",\\"a\\":{[","c":"a"}',
  '[9007199254740991,1e300,0.12345678901234567890,"\\ud83d\\ude00"]',
  '[[[[[[[[1]]]]]]]]',
])('reads %s', (text) => expect(parseJson(text, 8)).toEqual(JSON.parse(text)))

test("a program's large integer is read only where it is a double's own digits", () => {
  expect(parseJson('[100000000000000000000]', 8, 'doubles')).toEqual([1e20])
  expect(() => parseJson('[9007199254740993]', 8, 'doubles')).toThrow('too large')
})

test('a message never quotes the input', () => {
  expect(refusalOf('{"password": hunter2}')?.message).not.toContain('hunter2')
})

test('very deep nesting is refused by name', () => {
  expect(refusalOf('['.repeat(20_000) + ']'.repeat(20_000))?.code).toBe('too_deep')
})

test('damaged JSON is refused, or has a canonical form', async () => {
  const damage = fc.constantFrom('', '"', '\\', ',', '{', ']', '\\ud800', '9'.repeat(20), 'e999')
  await fc.assert(
    fc.property(fc.json(), fc.nat(), damage, (json, at, piece) => {
      const text = json.slice(0, at % json.length) + piece + json.slice(at % json.length)
      if (refusalOf(text, 64) === null) expect(canonicalize(parseJson(text, 64))).toBe(canonicalize(JSON.parse(text)))
    }),
    { seed: 1, numRuns: 1000 },
  )
})
