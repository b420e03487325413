import { expect, test } from 'vitest'
import { parseTenantFile } from '../../../src/core/config/tenant-file.ts'
import { OutOfSteps, Steps } from '../../../src/core/cost/steps.ts'
import { createPrograms, evaluator, expressionFault } from '../../../src/core/reduce/cel.ts'
import { Rehearsal } from '../../../src/core/rehearsal/rehearsal.ts'

const list = Array.from({ length: 3000 }, (_, n) => n)
const args = { list, text: 'a'.repeat(20_000), digits: '1'.repeat(3000), rows: [{ to: 'a@b' }, {}] }
// A quarter of what the smallest call is allowed, to keep these tests short.
const run = (source: string) => evaluator(createPrograms(), { tool: 't', args }, new Steps(undefined, 250_000))(source)
const doubled = (start: string, twice: string, end: string) =>
  `cel.bind(v, ${start}, ${`cel.bind(v, ${twice}, `.repeat(40)}${end}${')'.repeat(41)}`
const NESTED = 'args.list.all(a, args.list.all(b, a + b >= 0))'

test.each([
  NESTED,
  `${NESTED} || true`,
  'args.list.exists(a, args.list.exists(b, args.list.exists(c, c.missing)))',
  'args.list.all(a, a in args.list)',
  'args.list.all(a, args.list == args.list.map(b, b))',
  'args.list.map(a, args.text.upperAscii()).size() > 0',
  'args.list.map(a, "").join(args.text) == ""',
  'args.text.lastIndexOf(args.text.substring(10000) + "b") > 0',
  'args.text.matches("[ab]{1000}[^ab]")',
  'duration(args.digits) > duration("1s")',
  'args.list.all(a, timestamp(0).getHours("Asia/Tokyo") > 0)',
  doubled('args.text', 'v + v', 'v.size()'),
  doubled('args.list', 'v + v', 'v.size()'),
  doubled('dyn(1)', 'dyn([v, v])', 'v'),
])('runs out of steps: %s', (source) => {
  expect(expressionFault(source)).toBeNull()
  expect(() => run(source)).toThrow(OutOfSteps)
})

test.each([
  ['args.list.all(a, a < size(args.list) && "text" in args)', true],
  ['args.list.filter(a, a in [1, 2, 3]).map(a, a * 2)', [2, 4, 6]],
  ['args.list.exists_one(a, ["x", "y"].all(b, b != "") && a == 7)', true],
  ['args.rows.exists(row, row.to.matches("^\\\\w+@")) && !has(args.none)', true],
  ['(args.text + ".").matches("^(\\\\w+\\\\s?)*$")', false],
  ['args.?none.orValue("a,b").split(",").join("-")', 'a-b'],
  ['{"n": [duration("90m").getHours()]}', { n: [1] }],
])('still computes %s', (source, expected) => {
  expect(run(source)).toEqual(expected)
})

test('a pattern that ran out of steps matches rightly in the next call', () => {
  const programs = createPrograms()
  const matches = (text: string) =>
    evaluator(programs, { tool: 't', args: { text } })('args.text.matches("[ab]{1000}[^ab]")')
  expect(() => matches(args.text)).toThrow(OutOfSteps)
  expect([matches('aa.'), matches(`${'a'.repeat(1000)}.`)]).toEqual([false, true])
})

test('at the bound a `when` denies, and a contract’s signal refuses the call', () => {
  const decide = (file: object) => new Rehearsal(parseTenantFile(file)).decide({ tool: 'get_rows', args: { list } })
  expect(JSON.stringify(decide({ policy: { rules: [{ id: 'r', when: NESTED, verdict: 'allow' }] } }))).toContain(
    '"verdict":"DENY"',
  )
  expect(() => decide({ contracts: { '*': { signals: { reversible: NESTED } } } })).toThrow(/signal reversible/)
})
