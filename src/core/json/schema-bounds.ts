// The SDK reads a long integer as a string. That suits an id in an `enum`, but makes a schema's bound invalid.
import { isExactNumber, isLongInteger, scalarText, someLeaf } from './exact.ts'

const BOUND = /^(minimum|maximum|exclusiveMinimum|exclusiveMaximum|multipleOf)$/

const isLong = (value: unknown): boolean => isExactNumber(value) || isLongInteger(value)

/** The value with a double for each such bound of the schemas in it. */
export function withDoubleBounds<Value>(value: Value): Value {
  if (!someLeaf(value, isLong)) return value
  return JSON.parse(JSON.stringify(value), (keyword, member) =>
    BOUND.test(keyword) && isLong(member) ? Number(scalarText(member)) : member,
  )
}
