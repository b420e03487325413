// The arguments that a `when` reads, and whether a tool's input schema has them.
import { type ASTNode, Environment } from '@marcbachmann/cel-js'
import { isJsonObject } from '../json/value.ts'

export interface ArgumentRead {
  path: string[]
  /** The expression asks whether it is there, so its absence need not be a failure. */
  isGuarded: boolean
}

/** Keywords under which a schema may name more members than its `properties` do. */
const OPENERS = ['$ref', 'allOf', 'anyOf', 'oneOf', 'if', 'patternProperties', 'additionalProperties']

let parser: Environment | undefined

function isNode(value: unknown): value is ASTNode {
  return isJsonObject(value) && 'op' in value
}

function nameIn(node: ASTNode | string): string | undefined {
  if (typeof node === 'string') return node
  return node.op === 'value' && typeof node.args === 'string' ? node.args : undefined
}

/** What a node such as `args.a["b"]` reads. Undefined for any other node. */
function readOf(node: ASTNode): ArgumentRead | undefined {
  if (node.op === 'id') return node.args === 'args' ? { path: [], isGuarded: false } : undefined
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined
  const name = nameIn(node.args[1])
  const parent = name === undefined ? undefined : readOf(node.args[0])
  return parent && { path: [...parent.path, name as string], isGuarded: parent.isGuarded || node.op.includes('?') }
}

/** `has(args.a)` and `"a" in args`. */
function presenceTestOf(node: ASTNode): string[] | undefined {
  if (node.op === 'call' && node.args[0] === 'has') return node.args[1][0] && readOf(node.args[1][0])?.path
  if (node.op !== 'in') return undefined
  const [name, parent] = [nameIn(node.args[0]), readOf(node.args[1])]
  return name !== undefined && parent?.path.length === 0 ? [name] : undefined
}

function* readsIn(node: ASTNode): Generator<ArgumentRead> {
  const tested = presenceTestOf(node)
  const read = tested ? { path: tested, isGuarded: true } : readOf(node)
  if (read) yield read
  else for (const child of [node.args as unknown].flat(3)) if (isNode(child)) yield* readsIn(child)
}

/** `source` is valid CEL. */
export function argumentsRead(source: string): ArgumentRead[] {
  parser ??= new Environment({ enableOptionalTypes: true })
  const reads = [...readsIn(parser.parse(source).ast)].filter(({ path }) => path.length > 0)
  const guarded = new Set(reads.filter(({ isGuarded }) => isGuarded).map(({ path }) => path[0]))
  return [...new Map(reads.map(({ path }) => [path.join('.'), { path, isGuarded: guarded.has(path[0]) }])).values()]
}

export interface MissingArgument {
  name: string
  /** What the schema has in that place. */
  present: string[]
}

/** Undefined where the schema has the argument, or leaves room for it. */
export function missingArgument(schema: unknown, [name, ...rest]: string[]): MissingArgument | undefined {
  if (name === undefined || !isJsonObject(schema) || !isJsonObject(schema.properties)) return undefined
  if (Object.hasOwn(schema.properties, name)) return missingArgument(schema.properties[name], rest)
  return OPENERS.some((keyword) => schema[keyword]) ? undefined : { name, present: Object.keys(schema.properties) }
}
