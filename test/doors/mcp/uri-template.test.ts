import * as fc from 'fast-check'
import { parse } from 'uri-template'
import { expect, it } from 'vitest'
import { fitsTemplate } from '../../../src/doors/mcp/uri-template.ts'

it('takes whatever a template expands to, with any variables left out', () => {
  const expression = fc
    .tuple(fc.constantFrom(...'+#./;?&', ''), fc.constantFrom('a', 'a,b', 'list', 'list*', 'keys*', 'b:2,a'))
    .map(([operator, names]) => `{${operator}${names}}`)
  const template = fc.array(fc.oneof(expression, fc.constantFrom('/x', '.y', '(z)')), { maxLength: 4 })
  const word = fc.string({ maxLength: 5 })
  const values = fc.record(
    { a: word, b: word, list: fc.array(word, { maxLength: 3 }), keys: fc.record({ k: word, l: word }) },
    { requiredKeys: [] },
  )
  const fits = (parts: string[], given: object) => {
    const text = `doc://h${parts.join('')}`
    return fitsTemplate(text, parse(text).expand({ ...given }))
  }
  fc.assert(fc.property(template, values, fits), { seed: 6570, numRuns: 300 })
})

it.each([
  ['doc://feed/{id}{?limit}', 'doc://feed/1/comments'],
  ['doc://feed/{id}{?limit}', 'doc://feed/1?other=2'],
  ['doc://feed{/a,b}', 'doc://feed/1/2/3'],
  ['doc://a.b/{id}', 'doc://aXb/1'],
  ['doc://{unclosed', 'doc://1'],
  [`doc://${'{a}'.repeat(50)}!`, `doc://${'a'.repeat(2000)}`],
])('%s does not take another URI', (template, uri) => {
  expect(fitsTemplate(template, uri)).toBe(false)
})
