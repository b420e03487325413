import { expect, it } from 'vitest'
import { canonicalize } from '../../../src/core/crypto/jcs.ts'
import { isBeyondDouble, writeJson } from '../../../src/core/json/exact.ts'
import { parseExactly, parseJsonExactly } from '../../../src/core/json/parse-exact.ts'
import { argumentsFault, withDeclaredNumbers } from '../../../src/core/json/schema-numbers.ts'
import { createPrograms, evaluator } from '../../../src/core/reduce/cel.ts'
import { classifyAtEdge } from '../../../src/core/reduce/measure.ts'
import { maskSensitive } from '../../../src/core/sensitive/index.ts'

const ID = '1234567890123456789'
const read = (text: string): any => parseJsonExactly(text, 8)

it.each([ID, '-9007199254740992', '1.123456789012345678', '0.10000000000000001', '1e-999', '1.00000000000000001E+5'])(
  'keeps %s through structured clone and stored text',
  (literal) => {
    const text = `{"a":[${literal},"${literal}",1.5]}`
    expect(writeJson(JSON.parse(JSON.stringify(structuredClone(read(text)))))).toBe(text)
  },
)

it.each(['9007199254740991', '0.30000000000000004', '1.50000000000000000000', '1e21', '-0.0', '5e-324'])(
  'leaves %s a double',
  (literal) => expect([isBeyondDouble(literal), read(literal)]).toEqual([false, Number(literal)]),
)

it('takes no text for a number, and marks numbers only where it is asked to', () => {
  expect(() => read('"\\udfff\\udfff1"')).toThrow('surrogate')
  const lookalike = ['"\\udfff\\udfff1"', '\\udfff\\udfff1', `:${ID}`]
  expect(parseExactly(writeJson(lookalike))).toEqual(lookalike)
  const long = '0.10000000000000001'
  expect(writeJson(parseJsonExactly(`{"wait":${long},"args":[${long}]}`, 8, ['args']))).toBe(
    `{"wait":0.1,"args":[${long}]}`,
  )
  expect(() => parseJsonExactly(`{"wait":${ID}}`, 8, ['args'])).toThrow('too large')
})

it('hashes every digit', () => {
  expect(canonicalize(read(`{"b":${ID},"a":1}`))).toBe(`{"a":1,"b":"${ID}"}`)
  expect(() => canonicalize([read(ID), '\ud800'])).toThrow()
})

it('checks long numbers against a schema, and takes a string for one only where no string is allowed', () => {
  const ids = { type: 'array', uniqueItems: true, items: { $ref: '#/$defs/id' } }
  const properties = { ids, either: { type: ['integer', 'string'] }, small: { type: 'integer', maximum: 5 } }
  const schema = { properties, $defs: { id: { anyOf: [{ type: 'integer' }, { type: 'null' }] } } }
  const args = read(`{"ids":["${ID}",1234567890123456788],"either":"${ID}"}`)
  expect(argumentsFault(schema, args)).toBeNull()
  expect(writeJson(withDeclaredNumbers(schema, args))).toBe(`{"ids":[${ID},1234567890123456788],"either":"${ID}"}`)
  for (const text of [`{"ids":[${ID},"${ID}"]}`, `{"small":${ID}}`, `{"small":"${ID}"}`, '{"small":"5"}']) {
    expect(argumentsFault(schema, read(text)), text).not.toBeNull()
  }
})

it('lets no rule be slipped by the way that a number is written', () => {
  const evaluate = (n: string, source: string) =>
    evaluator(createPrograms(), { tool: 't', args: { n: read(n) } })(source)
  for (const n of [ID, `"${ID}"`]) {
    expect([evaluate(n, `args.n == ${ID}`), evaluate(n, `args.n in ["${ID}"]`)]).toEqual([true, true])
    expect(evaluate(n, 'args.n == 1234567890123456788')).toBe(false)
  }
  expect([evaluate(ID, 'args.n > 100.5'), evaluate(`${ID}000`, 'args.n > 100')]).toEqual([true, true])
  expect(evaluate('100.00000000000000000001', 'args.n >= 100')).toBe(true)
  expect(() => evaluate('100.00000000000000000001', 'args.n > 100')).toThrow('digits')
  expect(() => evaluate('0.99999999999999999999', 'args.n == 1')).toThrow('digits')
  for (const n of [ID, '1.123456789012345678']) expect(writeJson(evaluate(n, '[args.n]'))).toBe(`[${n}]`)
})

it('never reads an amount as less than it is', () => {
  const measured = (amount: string) => classifyAtEdge(read(`{"amount":${amount}}`), { amounts: 'major' })
  expect(measured('1.123456789012345678').signals.amount).toBe(113)
  expect(measured('{"value":100.00000000000000000001}').signals.amount).toBe(10_001)
  for (const amount of [ID, '1.00000000000000001e5']) expect(measured(amount).amount_unreadable).toBe(true)
})

it('masks a long number as it does a short one', () => {
  const { value } = maskSensitive(read('{"card":6205500000000000004,"n":0.4242424242424242001}'), ['card'])
  expect(writeJson(value)).toBe('{"card":0,"n":0.4242424242424242001}')
})
