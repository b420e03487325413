// A tenant that states no unit and limits no amount has none in its decisions. An approver still goes by it.
import type { JsonObject } from '../../core/json/value.ts'
import { type Amount, amountOf } from '../../core/money.ts'
import { measureMoney } from '../../core/reduce/money.ts'
import type { Tenant } from '../tenant.ts'

/** The amount with a bare whole number read in each unit. The two agree for the likes of "20.00". */
export function writtenAmount({ reducer }: Tenant, args: JsonObject): { major?: Amount; minor?: Amount } {
  return {
    major: amountOf(measureMoney(args, reducer.kindOf, 'major')),
    minor: amountOf(measureMoney(args, reducer.kindOf, 'minor')),
  }
}
