// Turns the spellings that a tenant file allows into the one that a policy document uses.

import type { RuleSection } from '../config/rule.ts'
import { groupBy } from '../group.ts'
import { isJsonObject } from '../json/value.ts'
import type { Earlier, Match } from './document.ts'
import { DIMENSIONS, type Verdict } from './vocabulary.ts'

const SCALARS = ['min_source', 'amount_over', 'count_over']

function listOf(value: unknown): string[] {
  return [...new Set([value].flat() as string[])].sort()
}

function kindOf(word: string): keyof Earlier {
  if (word === 'unknown' || DIMENSIONS.operation.some((value) => value === word)) return 'operation'
  return DIMENSIONS.data_class.some((value) => value === word) ? 'data_class' : 'tool'
}

function earlierOf(written: unknown): Earlier {
  if (!isJsonObject(written)) return Object.fromEntries(groupBy(listOf(written), kindOf)) as Earlier
  return Object.fromEntries(Object.entries(written).map(([key, values]) => [key, listOf(values)]))
}

/** Leaves out `upstream`, which only a tenant's upstreams give a meaning. */
export function matchOf({ upstream: _, ...written }: RuleSection['match'] = {}): Match {
  const members = Object.entries(written).map(([key, value]) => {
    if (value === undefined || SCALARS.includes(key)) return [key, value]
    if (key === 'after' || key === 'not_after') return [key, earlierOf(value)]
    return [key, key === 'currency' ? listOf(listOf(value).map((code) => code.toUpperCase())) : listOf(value)]
  })
  return Object.fromEntries(members)
}

export function verdictOf<V extends Verdict>(written: V | Lowercase<V>): V {
  return written.toUpperCase() as V
}
