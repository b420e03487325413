import { expect, test } from 'vitest'
import { readableTool } from '../../src/core/mcp/nulls.ts'

test('a null keyword is absent at any depth of a schema, and a null value stays', () => {
  const note = { description: null, default: null, anyOf: [{ enum: ['a', null], title: null }] }
  expect(readableTool({ name: 'a', title: null, inputSchema: { required: null, properties: { note } } })).toEqual({
    name: 'a',
    inputSchema: { type: 'object', properties: { note: { default: null, anyOf: [{ enum: ['a', null] }] } } },
  })
})
