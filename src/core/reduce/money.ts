// Finds the amounts in a call's arguments, and adds them up.
import { isJsonObject, type JsonObject } from '../json/value.ts'
import type { CallFacts } from '../policy/inputs.ts'
import { wordsOf } from '../policy/names.ts'
import { memoize } from '../policy/patterns.ts'
import { type AmountUnit, minorUnits, readMoney } from './amount.ts'
import { currenciesOf, currencyCode } from './currency.ts'
import type { KindOf } from './keys.ts'
import { type Node, rootNode, walk } from './walk.ts'

export type Measurement = Pick<CallFacts, 'signals' | 'currency' | 'amount_unreadable'>

const PLAIN_CURRENCY = /^currency[_-]?(code)?$/i
/** More marks than can mean one currency, so that further ones change nothing. */
const MAX_STATED = 4
const UNIT_WORDS = new Map([
  ['dollars', '$'],
  ['euros', 'EUR'],
])

/** What an object's members give as a currency. `currency` itself beats the likes of `settlement_currency`. */
interface Stated {
  plain: Set<unknown>
  other: Set<unknown>
}

/** The currency in a name such as `amount_usd`. */
function currencyInName(key: string): string | undefined {
  const [, word = ''] = /amount (?:in )?([a-z]+)(?: cents| minor)?$/.exec(wordsOf(key).join(' ')) ?? []
  return UNIT_WORDS.get(word) ?? currenciesOf(word)[0]
}

function statedFor(node: Node, statedIn: Map<Node | null, Stated>): unknown[] {
  for (let above = node.parent; above; above = above.parent) {
    const stated = statedIn.get(above)
    if (stated) return [...(stated.plain.size > 0 ? stated.plain : stated.other)]
  }
  return []
}

export function measureMoney(args: JsonObject, kindOf: KindOf, unit: AmountUnit | undefined): Measurement {
  const amounts: Node[] = []
  const statedIn = new Map<Node | null, Stated>()
  const codes = new Set<string>()
  walk(rootNode(args), (node) => {
    const { key, value, parent } = node
    if (value === null || value === undefined || value === '') return false
    const kind = kindOf(key)
    if (kind.currency && typeof value !== 'boolean') {
      const mark = isJsonObject(value) ? value.code : value
      const code = currencyCode(mark)
      if (code) codes.add(code)
      const stated = statedIn.get(parent) ?? { plain: new Set(), other: new Set() }
      const marks = PLAIN_CURRENCY.test(key) ? stated.plain : stated.other
      if (marks.size < MAX_STATED) marks.add(code ?? mark)
      statedIn.set(parent, stated)
    }
    if (!kind.amount || Array.isArray(value)) return true
    amounts.push(node)
    return false
  })
  if (!unit || amounts.length === 0) return { signals: {}, ...soleCurrency(codes) }

  const currencies = new Set<string>()
  const inName = memoize((key) => ({ currency: currencyInName(key) }))
  let total = 0
  for (const node of amounts) {
    const named = inName(node.key).currency
    const money = readMoney(node.value, named ? [named] : statedFor(node, statedIn))
    if (money.currency) currencies.add(money.currency)
    if (!kindOf(node.key).minor) total += minorUnits(money, named ? 'major' : unit)
    // The name says cents, and the value says otherwise.
    else total += money.form === 'major' ? Number.NaN : money.size
  }
  const isReadable = currencies.size <= 1 && Number.isSafeInteger(total)
  if (isReadable) return { signals: { amount: total }, ...soleCurrency(currencies) }
  return { signals: {}, ...soleCurrency(currencies), amount_unreadable: true }
}

function soleCurrency([currency, another]: Set<string>): Pick<Measurement, 'currency'> {
  return currency && !another ? { currency } : {}
}
