// Currencies: their codes, their signs and their minor units.

/** ISO 4217: the currencies whose minor unit is not a hundredth. */
const EXPONENTS = new Map(
  Object.entries({
    0: 'BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF',
    3: 'BHD IQD JOD KWD LYD OMR TND',
    4: 'CLF UYW',
  }).flatMap(([exponent, codes]) => codes.split(' ').map((code) => [code, Number(exponent)] as const)),
)

const SIGNS = new Map(
  Object.entries({
    $: 'USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL UYU DOP JMD TTD BBD BSD BZD BMD FJD XCD NAD',
    '¥': 'JPY CNY',
    ...{ '€': 'EUR', '£': 'GBP', '₹': 'INR', '₩': 'KRW', '₪': 'ILS', '₫': 'VND', '₺': 'TRY', '₽': 'RUB' },
    ...{ '₴': 'UAH', '₦': 'NGN', '฿': 'THB', '₱': 'PHP', US$: 'USD', R$: 'BRL', A$: 'AUD', CA$: 'CAD', HK$: 'HKD' },
  }).map(([sign, codes]) => [sign, codes.split(' ')]),
)

let known: Set<string> | undefined

export function exponentOf(currency = ''): number {
  return EXPONENTS.get(currency) ?? 2
}

export function currencyCode(value: unknown): string | undefined {
  return typeof value === 'string' && /^[A-Za-z]{3}$/.test(value.trim()) ? value.trim().toUpperCase() : undefined
}

/** The currencies that a code or a sign may stand for. None for `BTC`, or for the `MIO` of `5 MIO`. */
export function currenciesOf(mark: unknown): string[] {
  known ??= new Set([...Intl.supportedValuesOf('currency'), ...EXPONENTS.keys()])
  const code = currencyCode(mark)
  if (code && known.has(code)) return [code]
  return (typeof mark === 'string' && SIGNS.get(mark)) || []
}
