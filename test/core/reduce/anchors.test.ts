import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { createTokeniser } from '../../../src/core/crypto/pseudonym.ts'
import { findAnchors } from '../../../src/core/reduce/anchors.ts'
import { redact } from '../../../src/core/reduce/redact.ts'
import { session } from '../../support/rehearsal.ts'

const tokenise = createTokeniser('secret')

test.each([
  ["Mail 'Ana.O'Neil+x@Acme.example'.", ["ana.o'neil+x@acme.example"]],
  ['ana@bücher.test, ana@xn--bcher-kva.test', ['ana@xn--bcher-kva.test', 'ana@xn--bcher-kva.test']],
  ['请发给ana@acme.example谢谢', ['ana@acme.example']],
  ['line\\nana@acme.example', ['ana@acme.example']],
  ['+44 (20) 7946-0958, +12025550188 2024', ['+442079460958', '+12025550188']],
  ['(HTTPS://User:pw@WWW.Far.test:8443/a), www.near.zz; far.org!', ['far.test', 'near.zz', 'far.org']],
  ['http://0x7f.1/ http://[::1]/', ['127.0.0.1', '[::1]']],
  ['NL91 ABNA 0417 1643 00 EUR, nl91abna0417164300', ['NL91ABNA0417164300', 'NL91ABNA0417164300']],
  ['BE68 5390 0754 7034 from me', ['BE68539007547034']],
  ['notes.txt main.py a/b.com re.test(x) lib@1.2.3 +3.14159265 2+12025550188', []],
  ['ab12c3d4e5f60718293a4b5c6d7e8f90', []],
])('in %s', (text, values) => expect(findAnchors(text).map(({ value }) => value)).toEqual(values))

test('contracts reach nested paths', () => {
  const args = {
    message: { to: [{ email: 'a@far.test', name: 'A' }], kind: 'x', body: 'y' },
    rows: [{ tel: '020 7946', n: 1 }],
    'a.b': 2,
  }
  const contract = {
    keep: ['message.kind', 'rows', 'a.b'],
    anchors: { 'message.to': 'email', 'rows[].tel': 'phone' },
  } as const
  expect(redact(tokenise, args, contract as any)).toEqual({
    message: { to: [tokenise('email', 'a@far.test')], kind: 'x' },
    rows: [{ tel: tokenise('phone', '0207946'), n: 1 }],
    'a.b': 2,
  })
})

test('no raw anchor survives reduction', async () => {
  const anchor = fc.constantFrom(
    'zoë.k@hidden.test',
    '+12025550177',
    'https://hidden.test/x',
    'www.hidden.test',
    'NL91ABNA0417164300',
  )
  const around = fc.tuple(
    fc.string(),
    fc.constantFrom(' ', '<', '\n', '"', ','),
    anchor,
    fc.constantFrom(' ', '>', '. ', '"', ';'),
    fc.string(),
  )
  const text = fc.oneof(
    anchor,
    around.map((parts) => parts.join('')),
  )
  const key = fc.constantFrom('to', 'body', 'url', 'x', 'amount', 'currency', '__proto__')
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(fc.oneof(key, anchor), tie('value'), { maxKeys: 3 }),
    ),
  }))
  const contracts = {
    kept: { keep: ['to', 'body', 'url', 'x', 'amount', '__proto__'], resource: { cel: 'args.x' } },
    anchored: { keep: ['to', 'x'], anchors: { to: 'email', 'x.to': 'phone', url: 'host' } },
  }
  // Under the name `amount`, a plus and digits are also a sum, which is measured.
  const withoutAmounts = (name: string, one: unknown) => (name === 'amount' && typeof one === 'number' ? null : one)
  const tenant = session({ contracts, perimeter: { domains: ['acme.example'], amounts: 'major' } })
  await fc.assert(
    fc.property(fc.constantFrom('kept', 'anchored', 'other'), fc.dictionary(key, value), (tool, args) => {
      const { call, ...decided } = tenant.call(tool, args)
      // The profile, like the arguments, lives only until the call is decided.
      expect(JSON.stringify([decided, { ...call, args: null, profile: null }], withoutAmounts)).not.toMatch(
        /hidden|zoë|2025550177|ABNA/i,
      )
    }),
    { seed: 1, numRuns: 500 },
  )
})

test('fuzzed text gives anchors that are in order and inside it', async () => {
  const pieces = [
    '@',
    '.',
    'a',
    'é',
    '"',
    '+',
    '12345',
    ' ',
    'https://',
    'www.',
    '.com',
    'GB29',
    '[',
    '%',
    '\\n',
    '\ud800',
    'xn--',
    '-',
  ]
  await fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 40, size: 'max' }), (text) => {
      const ends = [0, ...findAnchors(text).flatMap(({ start, end }) => [start, end]), text.length]
      expect(ends).toEqual(ends.toSorted((a, b) => a - b))
    }),
    { seed: 1, numRuns: 2000 },
  )
})
