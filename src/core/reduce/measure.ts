// The reducer classifier: counts recipients, records and money wherever they sit. It never reads the tool's name.
import { isJsonObject, type JsonObject } from '../json/value.ts'
import type { DimensionSignals } from '../policy/inputs.ts'
import type { AmountUnit } from './amount.ts'
import { type FieldNames, type KindOf, keyReader } from './keys.ts'
import { type Measurement, measureMoney } from './money.ts'
import { isInside, type Perimeter, perimeterOf } from './perimeter.ts'
import { addressesIn, type Recipient, recipientsAt } from './recipients.ts'
import { rootNode, walk } from './walk.ts'

export type { Measurement } from './money.ts'

export interface Instruments {
  kindOf: KindOf
  perimeter: Perimeter
  /** With no unit, no amount is claimed. */
  unit: AmountUnit | undefined
}

export function measure(args: JsonObject, instruments: Instruments): Measurement {
  const { signals, ...money } = measureMoney(args, instruments.kindOf, instruments.unit)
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

export interface EdgeClassifierOptions {
  /** Without them, nothing is claimed about inside and outside. */
  domains?: string[] | undefined
  amounts?: AmountUnit | undefined
  fields?: FieldNames | undefined
}

/**
 * Measures one call's arguments, for a caller that keeps no compiled reducer.
 *
 * @example
 * ```ts
 * classifyAtEdge({ to: ['ada@far.example'] }, { domains: ['acme.example'] }).signals.recipient_external // true
 * ```
 */
export function classifyAtEdge(
  args: JsonObject,
  { domains, amounts, fields }: EdgeClassifierOptions = {},
): Measurement {
  return measure(args, { kindOf: keyReader(fields), perimeter: perimeterOf(domains), unit: amounts })
}
