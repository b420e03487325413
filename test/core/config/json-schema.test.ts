import { Validator } from '@cfworker/json-schema'
import { expect, it } from 'vitest'
import { tenantFileJsonSchema } from '../../../src/core/config/json-schema.ts'
import { parseTenantFile } from '../../../src/core/config/tenant-file.ts'

const editor = new Validator(JSON.parse(JSON.stringify(tenantFileJsonSchema())), '7')

it.each([
  {},
  { $schema: './tenant.schema.json', policy: null },
  { perimeter: { domains: ['@ACME.example'] }, retention: { details: '30d' } },
  { budgets: [{ id: 'b', match: { tool: 'mail.*', operation: ['send'] }, calls: 1 }] },
  { policy: { extends: 'strict', rules: [{ id: 'r', match: { tool: 'a.*', after: ['read'] }, verdict: 'deny' }] } },
  { upstreams: { a: { http: 'https://a.example', headers: { x: { secret: 's' } }, tools: { b: { path: '/b' } } } } },
])('takes %j, as the gateway does', (file) => {
  parseTenantFile(file)
  expect(editor.validate(file).errors).toEqual([])
})

it.each([
  { polcy: {} },
  { policy: { rules: [{ id: 'r', verdict: 'maybe' }] } },
  { budgets: [{ id: 'b', match: { operation: 'shout' }, calls: 1 }] },
  { retention: { details: '30 days' } },
])('refuses %j, as the gateway does', (file) => {
  expect(() => parseTenantFile(file)).toThrow()
  expect(editor.validate(file).valid).toBe(false)
})
