// A checkout's exports, as the compiler sees them.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { API, type Checker, type Signature, SymbolFlags, type Type, TypeFlags } from 'typescript/sync'
import type { Shape, Surface } from './shape.ts'

export interface Export {
  subpath: string
  name: string
  comment: string
  hasExample: boolean
}

const PRIMITIVES: [TypeFlags, string][] = [
  [TypeFlags.StringLike, 'string'],
  [TypeFlags.NumberLike, 'number'],
  [TypeFlags.BooleanLike, 'boolean'],
  [TypeFlags.BigIntLike, 'bigint'],
  [TypeFlags.Null, 'null'],
  [TypeFlags.VoidLike, 'undefined'],
  [TypeFlags.Never, 'never'],
]

/** Each subpath's source file, by way of the declarations that package.json names. */
function sourcesOf(root: string): [subpath: string, file: string][] {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  return Object.entries<any>(exports).flatMap(([subpath, { types }]): [string, string][] => {
    if (!types) return []
    const source = join(root, types.replace('dist/types', 'src').replace('.d.ts', '.ts'))
    if (!subpath.endsWith('*')) return [[subpath, source]]
    const names = readdirSync(join(source, '..')).map((file) => file.replace('.ts', ''))
    return names.map((name) => [subpath.replace('*', name), source.replace('*', name)])
  })
}

const isForeign = (symbol: ReturnType<Type['getSymbol']>) => symbol?.declarations[0]?.path.endsWith('.d.ts') ?? false

const known = new WeakMap<Type, Shape>()
let cuts = 0

/** A type inside itself takes anything. A shape with such a cut depends on where it was met, and is not kept. */
function shapeOf(checker: Checker, type: Type, within: Type[] = []): Shape {
  if (within.some(({ id }) => id === type.id)) {
    cuts++
    return {}
  }
  const before = cuts
  const shape = known.get(type) ?? describe(checker, type, (other) => shapeOf(checker, other, [...within, type]))
  if (cuts === before) known.set(type, shape)
  return shape
}

function describe(checker: Checker, type: Type, inner: (other: Type) => Shape): Shape {
  if (type.isStringLiteralType() || type.isNumberLiteralType() || type.isBooleanLiteralType())
    return { enum: [type.value] }
  const alias = type.getAliasSymbol()
  // The standard library's and zod's aliases only compute a type, which is then ours.
  if (alias && /node_modules\/(ai|@ai-sdk|@langchain|@openai|@anthropic-ai)\//.test(alias.declarations[0]!.path))
    return { named: alias.name }
  if (type.isUnionType()) return { anyOf: type.getTypes().map(inner) }
  const primitive = PRIMITIVES.find(([flags]) => type.flags & flags)
  if (primitive) return { type: primitive[1] }
  const constraint = type.isTypeParameter() && checker.getBaseConstraintOfType(type)
  if (constraint) return inner(constraint)
  if (!type.isObjectType() && !type.isIntersectionType()) return {}
  const typeArguments = () => (type.isTypeReference() ? checker.getTypeArguments(type).map(inner) : [])
  if (checker.isArrayType(type) || checker.isTupleType(type))
    return { type: 'array', items: { anyOf: typeArguments() } }
  const symbol = type.getSymbol()
  if (isForeign(symbol) && !symbol!.name.startsWith('__'))
    return { named: symbol!.name, typeArguments: typeArguments().slice(0, 1) }

  const objectOf = (members: [name: string, type: Type, isOptional: boolean][]): Shape => ({
    type: 'object',
    properties: Object.fromEntries(
      members.map(([name, member]) => {
        const shape = inner(member)
        return [name, shape.anyOf ? { anyOf: shape.anyOf.filter(({ type }: Shape) => type !== 'undefined') } : shape]
      }),
    ),
    required: members
      .filter(
        ([, member, isOptional]) =>
          !isOptional && !(member.isUnionType() && member.getTypes().some(({ flags }) => flags & TypeFlags.Undefined)),
      )
      .map(([name]) => name),
  })
  const callOf = (signature: Signature) => ({
    takes: objectOf(
      signature.getParameters().map((parameter, at) => {
        const node: any = parameter.valueDeclaration?.resolve()
        return [
          `${at}`,
          checker.getTypeOfSymbol(parameter),
          Boolean(node?.questionToken ?? node?.initializer ?? node?.dotDotDotToken),
        ]
      }),
    ),
    gives: inner(signature.getReturnType()),
  })
  const members = type.getProperties().filter(({ name }) => !/^(__)?[#@]|^prototype$/.test(name))
  const others = type.getStringIndexType()
  return {
    ...objectOf(
      members.map((one) => [one.name, checker.getTypeOfSymbol(one), Boolean(one.flags & SymbolFlags.Optional)]),
    ),
    ...(others && { additionalProperties: inner(others) }),
    calls: [...type.getCallSignatures(), ...type.getConstructSignatures()].map(callOf),
  }
}

export function exportsOf(root: string): { surface: Surface; listed: Export[] } {
  const api = new API({ cwd: root })
  const [server, client] = [join(root, 'tsconfig.json'), join(root, 'tsconfig.node.json')]
  const surface: Surface = {}
  const listed: Export[] = []
  try {
    const snapshot = api.createSnapshot({ openProjects: [server, client] })
    for (const [subpath, file] of sourcesOf(root)) {
      // Of the Worker's classes, only the names are public.
      const isWorker = subpath === './worker'
      const { checker } = snapshot.getConfiguredProject(isWorker || subpath === './deeds' ? server : client)!
      for (const exported of checker.getExportsOfModule(checker.getSymbolOfSourceFile(file)!)) {
        const { name } = exported
        const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported
        const hasExample = symbol.getJsDocTags(checker).some((tag) => tag.name === 'example')
        listed.push({ subpath, name, comment: symbol.getDocumentationComment(checker), hasExample })
        const shape = (type: Type) => (isWorker && name !== 'default' ? {} : shapeOf(checker, type))
        const isTypeOnly = exported.declarations.some((handle) => {
          const node: any = handle.resolve()
          return node?.isTypeOnly || node?.parent?.parent?.isTypeOnly
        })
        if (symbol.flags & SymbolFlags.Value && !isTypeOnly) {
          surface[`export ${subpath} ${name}`] = { flow: 'out', shape: shape(checker.getTypeOfSymbol(symbol)) }
        }
        if (symbol.flags & SymbolFlags.Type) {
          surface[`type ${subpath} ${name}`] = { flow: 'named', shape: shape(checker.getDeclaredTypeOfSymbol(symbol)) }
        }
      }
    }
  } finally {
    api.close()
  }
  return { surface, listed }
}
