import { expect, test } from 'vitest'
import { money } from '../../../src/console/ui/format.ts'
import { classifyAtEdge } from '../../../src/core/reduce/measure.ts'

const UNREADABLE = 'unreadable'

function read(args: Record<string, unknown>, amounts: 'minor' | 'major') {
  const { signals, amount_unreadable } = classifyAtEdge(args, { amounts })
  return amount_unreadable ? UNREADABLE : signals.amount
}

test.each([
  ...[
    '1,250.00 EUR',
    '1.250,00 €',
    '1 250,00 eur',
    "CHF 1'250.00",
    'CHF 1’250.00',
    '1\u202f250,00\u00a0€',
    '1250.00',
  ].map((text) => [text, 125_000]),
  ...['€1250', '1250 EUR', '$1,250', 'US$ 1,250', '$1250 USD', '(1,250.00)', '-£1250', '1250,0'].map((text) => [
    text,
    125_000,
  ]),
  ['₹1,25,000.50', 12_500_050],
  ['1.234.567 EUR', 123_456_700],
  [1250.5, 125_050],
  [19.99, 1999],
  ['0.125', 13],
  ['1,250 JPY', 1250],
  ['1.250 CLP', 1250],
  ['1250.00 JPY', 1250],
  ['1.250 KWD', 1250],
  ['1,250.500 KWD', 1_250_500],
  [{ value: '1250.00', currency: 'EUR' }, 125_000],
  ...['1.250', '1.250 EUR', '1,250 KWD', '1250,000', '1,250,00', '1.2.3', '12 50', '.', '5k', '5 MIO', '0.5 BTC'].map(
    (text) => [text, UNREADABLE],
  ),
  ...['€5 USD', '50¢', '0x10', '١٢٥٠', { value: 1, amount: 9999 }, { value: 5, scale: -3 }, { value: [1, 9999] }].map(
    (text) => [text, UNREADABLE],
  ),
])('%j is %s in either unit', (amount, expected) => {
  expect([read({ amount }, 'minor'), read({ amount }, 'major')]).toEqual([expected, expected])
})

test.each([
  [{ amount: 1250 }, 1250, 125_000],
  [{ amount: '1250', currency: 'eur' }, 1250, 125_000],
  [{ amount: { value: 1250, currency: 'KWD' } }, 1250, 1_250_000],
  [{ amount: '1,250' }, UNREADABLE, 125_000],
  [{ amount: '1.250', currency: 'JPY' }, 1250, 1250],
  [{ amount: 5, currency: 'KWD', settlement_currency: 'JPY' }, 5, 5000],
  [{ amount: 5, from_currency: 'KWD', to_currency: 'JPY' }, UNREADABLE, UNREADABLE],
  [{ amount: '5 EUR', currency: 'JPY' }, UNREADABLE, UNREADABLE],
  [{ amount: 2, currency: 'bitcoin' }, UNREADABLE, UNREADABLE],
  [{ amount_usd: 1250 }, 125_000, 125_000],
  [{ amount_usd_cents: 1250 }, 1250, 1250],
  [{ amount_cents: '1,250.00' }, UNREADABLE, UNREADABLE],
])('%j is %s where the unit is minor, and %s where it is major', (args, minor, major) => {
  expect([read(args, 'minor'), read(args, 'major')]).toEqual([minor, major])
})

test.each(['99,000.00 EUR', '99,000 JPY', '99,000.125 KWD'])('an approver is shown %s as it was written', (amount) => {
  const { signals, currency } = classifyAtEdge({ amount }, { amounts: 'minor' })
  expect(money(signals.amount ?? 0, currency)).toBe(amount)
})

test('a sign that only one currency has names it', () => {
  expect(classifyAtEdge({ amount: '€900' }, { amounts: 'major' }).currency).toBe('EUR')
})
