import { isExactNumber, scalarText } from '../json/exact.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'

/** A value, and where it sits. */
export interface Node {
  value: unknown
  /** The nearest member name above it, so a list's entries have the list's. Empty at the root. */
  key: string
  step: string | number
  parent: Node | null
}

export function rootNode(value: unknown): Node {
  return { value, key: '', step: '', parent: null }
}

/** A number that a double cannot hold is read as the string of its digits. */
function asRead(value: unknown): unknown {
  return isExactNumber(value) ? scalarText(value) : value
}

function* childrenOf(parent: Node): Generator<Node, undefined> {
  const { value } = parent
  if (Array.isArray(value)) {
    for (let step = 0; step < value.length; step++) yield { value: asRead(value[step]), key: parent.key, step, parent }
  } else if (isJsonObject(value)) {
    for (const key of Object.keys(value)) yield { value: asRead(value[key]), key, step: key, parent }
  }
}

/** Depth first and in member order, without recursion. `visit` returns whether to enter the value. */
export function walk(root: Node, visit: (node: Node, depth: number) => boolean): void {
  const open = visit(root, 0) ? [childrenOf(root)] : []
  while (open.length > 0) {
    const node = open.at(-1)?.next().value
    if (!node) open.pop()
    else if (visit(node, open.length) && typeof node.value === 'object') open.push(childrenOf(node))
  }
}

export function pathOf(node: Node): (string | number)[] {
  const path: (string | number)[] = []
  for (let at = node; at.parent; at = at.parent) path.push(at.step)
  return path.reverse()
}

/** The steps of `message.to`, `items[].email` or `items.*.email`. A list is entered without being named. */
export function stepsOf(path: string): string[] {
  return path.split(/[.[\]]/).filter((step) => step !== '' && step !== '*')
}

/** A member by its literal name, or else by a dotted path. */
export function valueAt(root: JsonObject, path: string): unknown {
  if (Object.hasOwn(root, path)) return root[path]
  const enter = (value: unknown, step: string): unknown =>
    isJsonObject(value) && Object.hasOwn(value, step) ? value[step] : undefined
  return path.split('.').reduce(enter, root)
}

/** A copy with that member set. */
export function withValueAt(root: JsonObject, path: string, value: unknown): JsonObject {
  const dot = Object.hasOwn(root, path) ? -1 : path.indexOf('.')
  if (dot < 0) return { ...root, [path]: value }
  const step = path.slice(0, dot)
  const inner = valueAt(root, step)
  return { ...root, [step]: withValueAt(isJsonObject(inner) ? inner : {}, path.slice(dot + 1), value) }
}
