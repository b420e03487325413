import { expect, it } from 'vitest'
import { type Flow, losses, type Shape } from './shape.ts'

const text = { type: 'string' }
const textOrNull = { anyOf: [text, { type: 'null' }] }
const object = (properties: object, ...required: string[]) => ({ type: 'object', properties, required })
const taking = (parameter: Shape) => ({ type: 'object', calls: [{ takes: object({ 0: parameter }, '0'), gives: {} }] })
const promise = (of: Shape) => ({ named: 'Promise', typeArguments: [of] })

it.each<[Flow, Shape, Shape, string?]>([
  ['in', text, textOrNull],
  ['in', textOrNull, text, 'x: no longer has null'],
  ['out', text, textOrNull, 'x: may now be null'],
  ['in', { enum: ['a'] }, text],
  ['in', text, { enum: ['a'] }, 'x: no longer has string'],
  ['out', { enum: ['a'] }, { enum: ['a', 'b'] }],
  ['out', { enum: ['a', 'b'] }, { enum: ['a'] }, 'x: no longer has "b"'],
  ['in', {}, text, 'x: no longer has any'],
  ['in', { ...text, maxLength: 5 }, { ...text, maxLength: 9 }],
  ['in', text, { ...text, minLength: 1 }, 'x: minLength is now 1'],
  ['in', text, { ...text, pattern: '^a' }, 'x: pattern is now ^a'],
  ['in', { type: 'number' }, { type: 'integer' }, 'x: type is now integer'],
  ['in', object({}), object({ a: text })],
  ['in', object({}), object({ a: text }, 'a'), 'x.a: is now required'],
  ['out', object({}), object({ a: text }, 'a')],
  ['in', object({}), { ...object({}), additionalProperties: false }, 'x: additionalProperties is now false'],
  ['out', taking(text), taking(textOrNull)],
  ['in', taking(text), taking(textOrNull), 'x(…).0: may now be null'],
  ['out', taking(text), object({}), 'x: can no longer be called'],
  ['out', promise(text), promise(textOrNull), 'x: may now be null'],
])('%s: from %j to %j', (flow, old, now, loss) => {
  expect(losses(old, now, flow, 'x')).toEqual(loss ? [loss] : [])
})
