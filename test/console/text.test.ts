import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { keyCookies, sealKey } from '../../src/console/cookie.ts'
import { hasUnseen, Text, textContent } from '../../src/console/ui/text.tsx'
import { HOUR } from '../../src/core/duration.ts'

const render = (text: string) => String(Text({ children: text }))

it.each([
  ['a direction override', '\u202e', 'U+202E'],
  ['a direction isolate', '\u2066', 'U+2066'],
  ['a zero-width space', '\u200b', 'U+200B'],
  ['a soft hyphen', '\u00ad', 'U+00AD'],
  ['a no-break space', '\u00a0', 'U+00A0'],
  ['a carriage return', '\r', 'U+000D'],
  ['a null', '\0', 'U+0000'],
  ['a Hangul filler', '\u3164', 'U+3164'],
  ['a blank Braille pattern', '\u2800', 'U+2800'],
  ['a variation selector', '\ufe0f', 'U+FE0F'],
  ['tag characters', '\u{e0068}\u{e0069}', 'U+E0068 U+E0069'],
])('marks %s', (_, unseen, shown) => {
  expect(render(`a${unseen}b`)).toBe(`<bdi>a<mark>${shown}</mark>b</bdi>`)
})

it('frames only the first hundred marks, and still shows the rest', () => {
  const markup = render('a\u00ad'.repeat(150))
  expect([markup.split('<mark>').length - 1, markup.split('[U+00AD]').length - 1]).toEqual([100, 50])
})

it('leaves what can be seen as it is', () => {
  const text = 'Grüße,\n\t你好 שלום 🙂 &amp; <b>"it\'s"</b>'
  expect(textContent(render(text))).toBe(text)
})

it('takes CRLF for the end of a line', () => {
  expect([render('a\r\nb'), hasUnseen('a\r\nb'), hasUnseen('a\r\r\nb')]).toEqual(['<bdi>a\nb</bdi>', false, true])
})

it('draws a value with too many right-to-left parts in its stored order', () => {
  expect(render(`[${'א,'.repeat(5001)}]`)).toMatch(/^<bdo dir="ltr">[^<]*<\/bdo>$/)
})

it('writes no element but its own', () => {
  const pieces = fc.array(fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('<mark>', '</bdi>', '<', '&lt;')))
  fc.assert(
    fc.property(pieces, (parts) => {
      const inner = render(parts.join('')).replace(/^<bdi( dir="ltr")?>/, '')
      expect(inner.split('</bdi>').length).toBe(inner.split('<bdi').length + 1)
      expect(inner.replace(/<mark>(U\+[\dA-F]{4,6} ?)+<\/mark>|<bdi dir="rtl">|<\/bdi>/g, '')).not.toMatch(
        /[<>\p{Cf}]/u,
      )
    }),
    { seed: 9 },
  )
})

it('opens a cookie for an hour, and only for its tenant', () => {
  const [tenant, other] = [1, 2].map((byte) => ({ vaultKey: new Uint8Array(32).fill(byte) }))
  const cookie = sealKey(tenant!, 'the key', 0)
  expect(keyCookies.open(tenant!, cookie, HOUR - 1)?.key).toBe('the key')
  expect(keyCookies.open(tenant!, cookie, HOUR)?.key).toBeUndefined()
  expect(keyCookies.open(other!, cookie, 0)?.key).toBeUndefined()
  expect(keyCookies.open(tenant!, cookie.slice(0, -2), 0)?.key).toBeUndefined()
})
