// The reducer classifier: counts recipients, records and money wherever they sit. It never reads the tool's name.
import { isJsonObject, type JsonObject } from '../json/value.ts'
import type { CallFacts, DimensionSignals } from '../policy/inputs.ts'
import { type AmountUnit, currencyCode, minorUnits, readMoney } from './amount.ts'
import { type FieldNames, type KindOf, keyReader } from './keys.ts'
import { isInside, type Perimeter, perimeterOf } from './perimeter.ts'
import { addressesIn, type Recipient, recipientsAt } from './recipients.ts'
import { type Node, rootNode, walk } from './walk.ts'

export type Measurement = Pick<CallFacts, 'signals' | 'currency' | 'amount_unreadable'>

export interface Instruments {
  kindOf: KindOf
  perimeter: Perimeter
  /** With no unit, no amount is claimed. */
  unit: AmountUnit | undefined
}

export function measure(args: JsonObject, instruments: Instruments): Measurement {
  const { signals, ...money } = measureMoney(args, instruments)
  return {
    signals: { ...measureRecipients(args, instruments), ...measureRecords(args, instruments), ...signals },
    ...money,
  }
}

function measureRecipients(args: JsonObject, { kindOf, perimeter }: Instruments): DimensionSignals {
  let count = 0
  let anyOutside = false
  let allInside = true
  const add = (recipient: Recipient): void => {
    count++
    if (isInside(perimeter, recipient)) return
    allInside = false
    anyOutside ||= recipient.type === 'email'
  }
  /** An outside address under a name that is not known may be a recipient too. */
  const doubt = (text: string): void => {
    allInside &&=
      perimeter.length > 0 && addressesIn(text).every((one) => one.type === 'host' || isInside(perimeter, one))
  }
  walk(rootNode(args), (node) => {
    const kind = kindOf(node.key)
    if (node.step === node.key) doubt(node.key)
    if (kind.recipient) recipientsAt(node, kindOf, add)
    else if (typeof node.value === 'string' && !kind.text && !kind.sender) doubt(node.value)
    return !kind.recipient
  })
  if (count === 0) return {}
  const isKnown = perimeter.length > 0 && (anyOutside || allInside)
  return { recipient_count: count, ...(isKnown && { recipient_external: anyOutside }) }
}

function measureRecords(args: JsonObject, { kindOf }: Instruments): DimensionSignals {
  let count = 0
  walk(rootNode(args), ({ key, value }) => {
    const { records, recipient } = kindOf(key)
    if (!records || recipient || isJsonObject(value)) return true
    if (Array.isArray(value)) count += value.length
    else if (typeof value === 'string' && /ids$/i.test(key)) count += value.split(',').filter((id) => id.trim()).length
    return false
  })
  return count > 0 ? { record_count: count } : {}
}

function measureMoney(args: JsonObject, { kindOf, unit }: Instruments): Measurement {
  const amounts: Node[] = []
  const currencyIn = new Map<Node | null, string>()
  walk(rootNode(args), (node) => {
    const kind = kindOf(node.key)
    const code = kind.currency ? currencyCode(node.value) : undefined
    if (code) currencyIn.set(node.parent, code)
    if (!kind.amount || Array.isArray(node.value)) return true
    if (node.value !== null && node.value !== undefined && node.value !== '') amounts.push(node)
    return false
  })
  const currencies = new Set(unit && amounts.length > 0 ? [] : currencyIn.values())
  let total = 0
  for (const node of unit ? amounts : []) {
    const money = readMoney(node.value)
    for (let above = node.parent; above && !money.currency; above = above.parent) money.currency = currencyIn.get(above)
    if (money.currency) currencies.add(money.currency)
    total += minorUnits(money, unit === 'major' && !kindOf(node.key).minor ? unit : 'minor')
  }
  const [currency, another] = currencies
  const named = currency && !another ? { currency } : {}
  if (!unit || amounts.length === 0) return { signals: {}, ...named }
  if (another || !Number.isSafeInteger(total)) return { signals: {}, ...named, amount_unreadable: true }
  return { signals: { amount: total }, ...named }
}

export interface EdgeClassifierOptions {
  /** Without them, nothing is claimed about inside and outside. */
  domains?: string[] | undefined
  amounts?: AmountUnit | undefined
  fields?: FieldNames | undefined
}

/** Measures one call's arguments, for a caller that keeps no compiled reducer. */
export function classifyAtEdge(
  args: JsonObject,
  { domains, amounts, fields }: EdgeClassifierOptions = {},
): Measurement {
  return measure(args, { kindOf: keyReader(fields), perimeter: perimeterOf(domains), unit: amounts })
}
