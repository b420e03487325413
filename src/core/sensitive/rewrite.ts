import { isJsonObject } from '../json/value.ts'

/** Gives a string or a number its replacement, or itself. `key` is the nearest member name above it. */
export type Replace = (leaf: string | number, key: string) => unknown

interface Frame {
  source: object
  entries: [string, unknown][]
  key: string
  next: number
  isChanged: boolean
}

/** In `{ name: 'DB_PASSWORD', value: '…' }`, as environments and headers are listed, `name` names the value. */
function keyOf({ source, key }: Frame, member: string): string {
  if (!isJsonObject(source)) return key
  if (member !== 'value' && member !== 'Value' && member !== 'number') return member
  const name = source.name ?? source.Name ?? source.key ?? source.Key
  return member !== 'number' && typeof name === 'string' ? name : `${key} ${member}`
}

function rebuilt({ source, entries, isChanged }: Frame, replace: Replace): unknown {
  if (Array.isArray(source)) return isChanged ? entries.map(([, value]) => value) : source
  let renamed = 0
  const taken = new Set<string>()
  for (const entry of entries) {
    const name = String(replace(entry[0], ''))
    if (name === entry[0]) continue
    renamed++
    // Two names may get the same mask, and neither member may be lost.
    entry[0] = taken.has(name) ? `${name} ${renamed}` : name
    taken.add(name)
  }
  return isChanged || renamed > 0 ? Object.fromEntries(entries) : source
}

/**
 * Passes every string, number and member name of a JSON value through `replace`, at any depth and without recursion.
 * Whatever does not change is shared with the original.
 */
export function rewrite(value: unknown, replace: Replace): unknown {
  const enter = (source: object, key: string): Frame => ({
    source,
    entries: Object.entries(source),
    key,
    next: 0,
    isChanged: false,
  })
  const settle = (frame: Frame, result: unknown): void => {
    const entry = frame.entries[frame.next++]
    if (!entry || entry[1] === result) return
    entry[1] = result
    frame.isChanged = true
  }
  const root = enter([value], '')
  const open = [root]
  for (let frame = open.at(-1); frame; frame = open.at(-1)) {
    const entry = frame.entries[frame.next]
    if (!entry) {
      open.pop()
      const parent = open.at(-1)
      if (parent) settle(parent, rebuilt(frame, replace))
      continue
    }
    const [member, child] = entry
    if (typeof child === 'object' && child !== null) open.push(enter(child, keyOf(frame, member)))
    else if (typeof child === 'string' || typeof child === 'number') settle(frame, replace(child, keyOf(frame, member)))
    else settle(frame, child)
  }
  return root.entries[0]?.[1]
}
