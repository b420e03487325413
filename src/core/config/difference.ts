// What would change between two tenant files, field by field, so that layout and the order of keys do not count.
import { diffArrays } from 'diff'
import { canonicalize } from '../crypto/jcs.ts'
import { formatPath } from '../errors.ts'
import { isJsonObject } from '../json/value.ts'

/** Lining up two lists is quadratic in their edits. Past this many, the list is shown as replaced. */
const MAX_LIST_EDITS = 500

/** Only `after` for an addition, and only `before` for a removal. */
export interface Change {
  path: string
  /** The `id` of the rule or budget that holds the field. */
  id?: string
  before?: unknown
  after?: unknown
}

function idOf(item: unknown): string | undefined {
  return isJsonObject(item) && typeof item.id === 'string' ? item.id : undefined
}

function listChanges(before: unknown[], after: unknown[], path: PropertyKey[], id?: string): Change[] {
  const identities = (list: unknown[]): string[] => list.map((item) => idOf(item) ?? canonicalize(item))
  const runs = diffArrays(identities(before), identities(after), { maxEditLength: MAX_LIST_EDITS })
  if (runs === undefined) return [{ path: formatPath(path), id, before, after }]
  let [old, present] = [0, 0]
  return runs.flatMap(({ added, removed, value }) =>
    value.flatMap(() => {
      const at = removed ? old : present
      const [was, is] = [added ? undefined : before[old++], removed ? undefined : after[present++]]
      return changesBetween(was, is, [...path, at], added || removed ? id : (idOf(is) ?? id))
    }),
  )
}

export function changesBetween(before: unknown, after: unknown, path: PropertyKey[] = [], id?: string): Change[] {
  if (Array.isArray(before) && Array.isArray(after)) return listChanges(before, after, path, id)
  if (isJsonObject(before) && isJsonObject(after)) {
    const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(after))]
    const names = new Set([...is.keys(), ...was.keys()])
    return [...names].flatMap((name) => changesBetween(was.get(name), is.get(name), [...path, name], id))
  }
  return before === after ? [] : [{ path: formatPath(path), id, before, after }]
}
