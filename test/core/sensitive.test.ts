import { describe, expect, it } from 'vitest'
import { exactNumber } from '../../src/core/json/exact.ts'
import { findSensitive, maskSensitive } from '../../src/core/sensitive/index.ts'
import { SENSITIVE_KINDS } from '../../src/core/sensitive/kinds.ts'
import { maskKnownSecrets } from '../../src/core/sensitive/known-secrets.ts'

// Made up, and joined here so that no scanner takes this file for a leak.
const RANDOM = 'q7Zk2Lw9Xb4Nf8Rt1Vc6Hy3Jm5Pd0Gs8Ae2U'
const AWS_KEY = ['AKIA', 'Q7ZK2LW9XB4NF8RT'].join('')
const mask = (value: unknown) => maskSensitive(value, SENSITIVE_KINDS).value

it.each([
  ['secret', 'Use ', AWS_KEY],
  ['secret', '', `ghp_${RANDOM}`],
  ['secret', 'AWS_SECRET_ACCESS_KEY=', `${RANDOM}/a+b`],
  ['secret', 'Authorization: Bearer ', RANDOM],
  ['secret', 'my password is ', 'hunter2!'],
  ['secret', '', `-----BEGIN RSA PRIVATE KEY-----\n${RANDOM}\n-----END RSA PRIVATE KEY-----`],
  ['card', 'Pay with ', '4242 4242 4242 4242'],
  ['card', 'In 2024 ', '5555-5555-5555-4444'],
  ['card', '', '378282246310005'],
  ['iban', 'To ', 'DE89 3704 0044 0532 0130 00'],
  ['iban', '', 'gb82west12345698765432'],
  ['national_id', '', '536-90-4399'],
  ['national_id', 'SSN: ', '536904399'],
  ['national_id', '', '390.533.447-05'],
  ['national_id', '', '54362315K'],
  ['national_id', '', '360426199101010071'],
  ['national_id', 'BSN ', '111222333'],
  ['email', 'Write to ', 'ada.l+x@mail.example.co.uk'],
  ['phone', '', '+44 20 7946 0958'],
  ['phone', '', '(415) 555-0132'],
  ['phone', 'Tel: ', '030 1234567'],
])('masks the %s in "%s%s"', (kind, before, text) => {
  expect(mask(`${before}${text} today.`)).toBe(`${before}[redacted:${kind}] today.`)
})

it('takes nothing else for one', () => {
  const ordinary = [
    'commit 31eba1a76dd485dc633cae48227b46879eda5df4 550e8400-e29b-41d4-a716-446655440000',
    '1735689600000 2026-12-29 05:12:31 +0100 192.168.100.200 v1.22.333 0.4242424242424242 +1234567.89',
    '4242 4242 4242 4241, DE89 3704 0044 0532 0130 01, 000-12-3456, 390.533.447-06, order id 4242424242424242',
    'API_KEY=your-key-here TOKEN=$TOKEN password: <password> token = get_token(user2) password: string',
    `sk-${'x'.repeat(40)} postgres://user:password@localhost/db git@github.com:a/b logo@2x.png react@18.2.0`,
    { next_page_token: RANDOM, id: 4242424242424242, max_tokens: 100000000, password: '********', key: RANDOM },
  ]
  expect(findSensitive(ordinary)).toEqual([])
  expect(mask(ordinary)).toBe(ordinary)
})

describe('masking', () => {
  it('keeps types and members, and counts by kind', () => {
    const cards = [4242424242424242, exactNumber('6200000000000000000')]
    const value = { cards, env: [{ name: 'DB_PASSWORD', value: 'swordfish' }], 'a@b.example': 1, 'c@d.example': 2 }
    expect(maskSensitive(value, SENSITIVE_KINDS)).toEqual({
      value: {
        cards: [0, 0],
        env: [{ name: 'DB_PASSWORD', value: '[redacted:secret]' }],
        '[redacted:email]': 1,
        '[redacted:email] 2': 2,
      },
      counts: { card: 2, secret: 1, email: 2 },
    })
  })

  it('leaves JSON in a text readable as JSON', () => {
    const text = JSON.stringify({ card: 4242424242424242, note: `a\n${AWS_KEY}`, inner: '{"password":"swordfish"}' })
    expect(JSON.parse(mask(text) as string)).toEqual({
      card: '[redacted:card]',
      note: 'a\n[redacted:secret]',
      inner: '{"password":"[redacted:secret]"}',
    })
  })

  it('reaches any depth', () => {
    const deep = Array.from({ length: 20_000 }).reduce((inner) => [inner], AWS_KEY)
    expect(findSensitive(deep, ['secret'])).toMatchObject([{ text: AWS_KEY, byName: false }])
  })
})

it('masks a known secret however it is encoded', () => {
  const secret = 'k3y/with+odd&"chars'
  const forms = [secret, encodeURIComponent(secret), JSON.stringify(secret), Buffer.from(secret).toString('hex')]
  for (const form of [...forms, ...['', 'a', 'ab'].map((before) => btoa(`${before}${secret}!`))]) {
    expect(maskKnownSecrets({ [form]: [form] }, [`Bearer ${secret}`])).toSatisfy(
      (masked) => JSON.stringify(masked).split('[secret]').length === 3,
    )
  }
  expect(maskKnownSecrets('ada used swordfish', [`Basic ${btoa('ada:swordfish')}`])).toBe('ada used [secret]')
})
