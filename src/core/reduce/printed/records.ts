// The fields of records that a tool printed as text. Engine 2 reads these; engine 1 reads only `name: value` lines.
import type { KindOf } from '../keys.ts'
import { printedFields } from './lines.ts'
import type { Pair } from './pair.ts'
import { pythonPairs } from './python.ts'
import { tablePairs } from './tables.ts'
import { yamlPairs } from './yaml.ts'

const MAX_FIELD_LENGTH = 2000

/** The members that name someone or a link, each as an object of its own. */
function fieldsOf(pairs: Pair[], kindOf: KindOf): Record<string, string>[] {
  return pairs.flatMap(([name, value]) => {
    const { party, link } = kindOf(name)
    return (party || link) && value.length <= MAX_FIELD_LENGTH ? [{ [name]: value }] : []
  })
}

export function recordFields(given: string, kindOf: KindOf): Record<string, string>[] {
  const text = given.trimStart()
  const pairs = pythonPairs(text) ?? yamlPairs(text) ?? tablePairs(text)
  return pairs ? fieldsOf(pairs, kindOf) : printedFields(text, kindOf)
}

/** The same for a member whose value is itself a printed list or object. */
export function nestedFields(name: string, text: string, kindOf: KindOf): Record<string, string>[] {
  return fieldsOf(pythonPairs(text, name) ?? [], kindOf)
}
