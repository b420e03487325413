// Routes, tenant files, commands and TypeScript types are all written as JSON Schema, so one comparison serves them.
import { isDeepStrictEqual } from 'node:util'

/** `calls` holds a function's signatures. `named` stands for another package's type, with its `typeArguments`. */
export type Shape = Record<string, any>

/** Whether a user's program gives the value, is given it, or only names its type. */
export type Flow = 'in' | 'out' | 'named'

export type Surface = Record<string, { flow: Flow; shape: Shape }>

const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties']
const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties']
const REVERSED = { in: 'out', out: 'in', named: 'named' } as const

/** A union's members, one for each type and each listed value. */
function alternatives(shape: Shape): Shape[] {
  const { anyOf, oneOf, enum: values, ...rest } = shape
  if (anyOf ?? oneOf) return (anyOf ?? oneOf).flatMap(alternatives)
  if (values) return values.map((value: unknown) => ({ type: value === null ? 'null' : typeof value, const: value }))
  return Array.isArray(rest.type) ? rest.type.map((type) => ({ ...rest, type })) : [rest]
}

const kindOf = ({ named, type = 'any' }: Shape): string => named ?? (type === 'integer' ? 'number' : type)
const labelOf = (shape: Shape) => ('const' in shape ? JSON.stringify(shape.const) : kindOf(shape))

function tightenings(old: Shape, now: Shape, at: string): string[] {
  const tighter = [
    ...UPPER_BOUNDS.filter((bound) => now[bound] < (old[bound] ?? Number.POSITIVE_INFINITY)),
    ...LOWER_BOUNDS.filter((bound) => now[bound] > (old[bound] ?? Number.NEGATIVE_INFINITY)),
    ...['pattern', 'format', 'multipleOf'].filter((rule) => rule in now && now[rule] !== old[rule]),
    ...(now.type === 'integer' && old.type !== 'integer' ? ['type'] : []),
    ...(now.additionalProperties === false && old.additionalProperties !== false ? ['additionalProperties'] : []),
  ]
  return tighter.map((rule) => `${at}: ${rule} is now ${now[rule]}`)
}

function memberLosses(old: Shape, now: Shape, flow: Flow, at: string): string[] {
  const missingFrom = (one: Shape, other: Shape): string[] =>
    (other.required ?? []).filter((name: string) => !one.required?.includes(name))
  const others = (shape: Shape) =>
    typeof shape.additionalProperties === 'object' ? shape.additionalProperties : undefined
  return [
    ...Object.entries<Shape>(old.properties ?? {}).flatMap(([name, member]) => {
      const kept = now.properties?.[name]
      return kept ? losses(member, kept, flow, `${at}.${name}`) : [`${at}.${name}: is gone`]
    }),
    ...(flow === 'in' ? missingFrom(old, now).map((name) => `${at}.${name}: is now required`) : []),
    ...(flow === 'out' ? missingFrom(now, old) : [])
      .filter((name) => now.properties?.[name])
      .map((name) => `${at}.${name}: may now be missing`),
    ...(others(old) ? losses(others(old), others(now) ?? {}, flow, `${at}.*`) : []),
    ...(now.propertyNames && flow === 'in'
      ? losses(old.propertyNames ?? { type: 'string' }, now.propertyNames, flow, `${at} (names)`)
      : []),
    ...(old.items ? losses(old.items, now.items ?? {}, flow, `${at}[]`) : []),
    ...(old.typeArguments ?? []).flatMap((one: Shape, n: number) =>
      losses(one, now.typeArguments?.[n] ?? {}, flow, at),
    ),
    ...(old.calls ?? []).flatMap((call: Shape) =>
      fewest(
        (now.calls ?? []).map((kept: Shape) => [
          // A callback may be handed more than it was.
          ...losses(call.takes, kept.takes, REVERSED[flow], `${at}(…)`),
          ...losses(call.gives, kept.gives, flow, `${at}()`),
        ]),
        `${at}: can no longer be called`,
      ),
    ),
  ]
}

function fewest(candidates: string[][], whenNone: string): string[] {
  return candidates.toSorted((a, b) => a.length - b.length)[0] ?? [whenNone]
}

/**
 * What a program that relied on `old` loses with `now`. New members are no loss, and nor are new values in a list
 * that it is given, such as a further status. A new kind of value there, such as null, is one.
 */
export function losses(old: Shape, now: Shape, flow: Flow, at: string): string[] {
  if (isDeepStrictEqual(old, now)) return []
  const [before, after] = [alternatives(old), alternatives(now)]
  const isOpen = (shapes: Shape[]) => shapes.some((shape) => kindOf(shape) === 'any')
  if (flow === 'in' ? isOpen(after) : isOpen(before)) return []
  const lost = before.flatMap((one) => {
    const alike = after.filter(
      (other) => kindOf(other) === kindOf(one) && (!('const' in other) || other.const === one.const),
    )
    const each = alike.map((other) => [
      ...(flow === 'in' && !('const' in one) ? tightenings(one, other, at) : []),
      ...memberLosses(one, other, flow, at),
    ])
    return fewest(each, `${at}: no longer has ${labelOf(one)}`)
  })
  const surprises = flow === 'out' ? after.filter((other) => !before.some((one) => kindOf(one) === kindOf(other))) : []
  const isNewDefault =
    flow === 'in' &&
    'default' in old &&
    'default' in now &&
    typeof old.default !== 'object' &&
    old.default !== now.default
  return [
    ...new Set([
      ...lost,
      ...surprises.map((other) => `${at}: may now be ${kindOf(other)}`),
      ...(isNewDefault ? [`${at}: its default is now ${now.default}`] : []),
    ]),
  ]
}

export function surfaceLosses(old: Surface, now: Surface): string[] {
  return Object.entries(old).flatMap(([name, { flow, shape }]) =>
    now[name] ? losses(shape, now[name].shape, flow, name) : [`${name}: is gone`],
  )
}
