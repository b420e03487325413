import { Validator } from '@cfworker/json-schema'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { schemaFault } from '../../../src/core/json/schema.ts'
import { seeded } from '../../support/damage.ts'

const faultOf = (schema: object, value: unknown, root = {}) =>
  schemaFault({ ...root, properties: { v: schema } }, { v: value })
const SENTENCE = `${'Please refund the order that came broken '.repeat(50)}today.`
const id = { properties: { id: { readOnly: true } } }

test.each([
  [
    {
      oneOf: [
        { type: 'string', format: 'date' },
        { type: 'string', format: 'date-time' },
      ],
    },
    '2026-01-02',
    5,
  ],
  [{ oneOf: [{ type: 'integer' }, { type: 'number' }] }, 1, 'a'],
  [{ ...id, required: ['id', 'name'] }, { name: 'a' }, {}],
  [{ allOf: [id, { required: ['id', 'name'] }] }, { name: 'a' }, {}],
  [{ properties: { page: { default: 1 } }, required: ['page', 'q'] }, { q: 'a' }, { page: 1 }],
  [{ pattern: '^\\w+$' }, 'café', 'café!'],
  [{ pattern: '^\\d+$' }, '١٢٣', 'é'],
  [{ pattern: '^[\\w-]+\\s\\S$' }, 'naïve-\u00a0x', 'naïve x y'],
  [{ pattern: '^[^\\W_]+$' }, 'café', 'a_b'],
  [{ pattern: '^[a-z]{1,2048}$' }, 'a'.repeat(1500), 'A'],
  [{ pattern: '^(?!\\.)(?=.*\\d)[a-z.\\d]+$' }, 'a.1', '.a1'],
  [{ pattern: '^[\\u00e0-\\u00ff][^]$' }, 'é\n', 'e\n'],
  [{ type: 'string', pattern: '^(a)\\1$' }, 'aa', 1],
  [{ type: 'string', not: { format: 'email' } }, 'plain', 1],
  [{ type: 'string', not: { pattern: '(?<=a)b' } }, 'c', 1],
  [{ type: 'string', enum: ['a'], nullable: true }, null, 'b'],
  [{ multipleOf: 0.01 }, 1_234_567.89, 0.015],
  [{ minimum: 0, exclusiveMinimum: true }, 0.5, 0],
  [{ maxLength: 1 }, '😀', 'ab'],
  [{ pattern: '^(\\w+\\s?)*$' }, SENTENCE.slice(0, -1), SENTENCE],
  [{ patternProperties: { '^(\\w+\\s?)*$': true }, additionalProperties: false }, { a: 1 }, { [SENTENCE]: 1 }],
  [{ allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { a: 1, b: 1 }],
])('case %#: %j takes what a server would, and still refuses', (schema, taken, refused) => {
  expect(faultOf(schema, taken)).toBeNull()
  expect(faultOf(schema, refused)).toMatch(/^args\.v/)
})

test('long lists are checked whole within the steps allowed', () => {
  const rows = Array.from({ length: 10_000 }, (_, n) => ({ n }))
  const schema = { uniqueItems: true, items: { properties: { n: { enum: rows.map(({ n }) => n) } } } }
  expect(faultOf(schema, rows)).toBeNull()
  expect(faultOf(schema, [...rows, { n: 7 }])).toBe('args.v: must not hold one item twice.')
})

const doubling = Object.fromEntries(
  Array.from({ length: 60 }, (_, n) => [n, n ? { oneOf: Array(2).fill({ $ref: `#/$defs/${n - 1}` }) } : {}]),
)

test.each([
  ['references that double', { $ref: '#/$defs/59' }, 1],
  ['a reference to itself', { $ref: '#/properties/v' }, 1],
  ['a pattern with a thousand threads', { pattern: '[ab]{1000}[^ab]' }, 'a'.repeat(10_000)],
])('the check stops at %s', (_, schema, value) => {
  expect(() => faultOf(schema, value, { $defs: doubling })).toThrow(/more work than one call is allowed/)
})

test('it agrees with another validator where servers do not differ', () => {
  const name = fc.constantFrom('a', 'b', 'c')
  const small = fc.integer({ min: 0, max: 3 })
  const { value, schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 2 }, fc.boolean(), tie('schema'), tie('schema'))
    const some = fc.array(inner, { minLength: 1, maxLength: 2 })
    const keywords = {
      ...{ minimum: small, maxLength: small, minItems: small, maxProperties: small, uniqueItems: fc.boolean() },
      type: fc.constantFrom('object', 'array', 'string', 'integer', 'null'),
      pattern: fc.constantFrom('^a', 'b|c', '^(?!a)\\w$'),
      enum: fc.array(tie('value'), { minLength: 1, maxLength: 3 }),
      required: fc.uniqueArray(name),
      ...{ properties: fc.dictionary(name, inner), patternProperties: fc.dictionary(name, inner) },
      ...{ items: inner, contains: inner, not: inner, if: inner, else: inner, propertyNames: inner },
      ...{ additionalProperties: inner, allOf: some, anyOf: some, prefixItems: some },
    }
    const entries = Object.entries(keywords).map(([key, given]) => given.map((one) => [key, one]))
    return {
      schema: fc.array(fc.oneof(...entries), { maxLength: 3 }).map(Object.fromEntries),
      value: fc.oneof(
        { maxDepth: 2 },
        small,
        name,
        fc.constant(null),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(name, tie('value')),
      ),
    }
  })
  const agrees = (given: unknown, instance: unknown) => {
    const [copy, plain] = JSON.parse(JSON.stringify([given, instance]))
    expect(faultOf(copy, plain) === null).toBe(new Validator(copy, '2020-12').validate(plain).valid)
  }
  fc.assert(fc.property(schema, value, agrees), seeded(500))
})
