import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { DIMENSION_NAMES, DIMENSIONS } from '../../../src/core/policy/vocabulary.ts'
import { intentSignals } from '../../../src/core/reduce/inference.ts'
import { hasOutside, outsideCases } from '../../support/outside.ts'
import { session } from '../../support/rehearsal.ts'

const plain = session()

test.each([
  [
    'read',
    'getHTTPStatus CRM_LIST_DEALS ticket_read delete.get_row get_job_run get_terms_and_conditions repo-log listURLs',
  ],
  ['write', 'get_or_create_tag search_and_replace mark_as_read check_run_create add_to_list bump_version alter_schema'],
  ['send', 'mail.send post_note fetch_and_forward pay.refund notify.sms SLACK_SENDS_A_MESSAGE'],
  ['delete', 'list_delete query_drop_table clear_history cancel_order find_and_remove'],
  ['execute', 'run_query pod_exec tools.bash'],
  ['unknown', 'echo find_and_zap frobnicate __proto__ constructor list_clear query_cancel view_submit'],
])('names that say %s', (operation, names) => {
  for (const name of names.split(' '))
    expect.soft(plain.call(name).classification.operation.value, name).toBe(operation)
})

test.each([
  ['payments.refund', 'data_class', 'financial'],
  ['rotateApiKey', 'data_class', 'credential'],
  ['get_customer_email', 'data_class', 'unknown'],
  ['archive_thread', 'reversibility', 'costly'],
  ['soft_delete_row', 'reversibility', 'costly'],
  ['empty_trash', 'reversibility', 'terminal'],
  ['delete_archive', 'reversibility', 'terminal'],
] as const)('%s has %s %s', (name, dimension, value) =>
  expect(plain.call(name).classification[dimension].value).toBe(value),
)

test('a signal beats the catalogue, which beats the name', () => {
  const tenant = session({ catalogue: { get_thing: { op: 'write', reversible: false, aliases: ['GET_THING'] } } })
  expect(plain.call('get_thing').classification.operation).toEqual({ value: 'read', source: 'derived' })
  expect(tenant.call('GET_THING').classification).toMatchObject({
    operation: { value: 'write', source: 'catalogued' },
    reversibility: { value: 'terminal', source: 'catalogued' },
    magnitude: { value: 'unknown', source: 'unknown' },
  })
  const signals = { op: 'send', reversible: true, reversibility: 'costly' }
  expect(tenant.call('get_thing', {}, { signals }).classification).toMatchObject({
    operation: { value: 'send', source: 'declared' },
    reversibility: { value: 'costly', source: 'declared' },
  })
})

test('no constant makes an outside recipient internal', () => {
  const tenant = session({
    perimeter: { domains: ['acme.example'] },
    catalogue: { send: { destination: 'internal' } },
    contracts: { send: { signals: { destination: 'internal', recipient_external: false, recipient_count: 1 } } },
  })
  const to = Array.from({ length: 30 }, (_, n) => `u${n}@far.test`)
  expect(tenant.call('send', { to }).classification).toMatchObject({
    destination: { value: 'external' },
    magnitude: { value: 'bulk' },
  })
})

test('verbs and thresholds are policy data', () => {
  const tenant = session({ policy: { verbs: { delete: ['zap'], read: ['archive'] }, bulk_over: { records: 1 } } })
  expect(tenant.call('find_and_zap', { ids: [1, 2] }).rule).toBe('default.bulk')
  expect(tenant.call('archive_index').classification.operation.value).toBe('read')
  expect(tenant.rehearsal.policy.hash).not.toBe(plain.rehearsal.policy.hash)
})

test("a model's claim never moves a known dimension, and fills an unknown one", async () => {
  const { magnitude: _, ...asked } = DIMENSIONS
  const claims = fc.record(
    Object.fromEntries(Object.entries(asked).map(([name, values]) => [name, fc.constantFrom(...values)])),
  )
  const tenant = session({
    perimeter: { domains: ['acme.example'] },
    catalogue: { listed: { data_class: 'personal', op: 'delete' } },
    contracts: { agreed: { signals: { op: 'write', reversible: true } } },
  })
  const tools = fc.constantFrom('listed', 'agreed', 'echo', 'get_secret', 'pay.refund')
  const args = fc.constantFrom({}, { to: 'a@acme.example' }, { to: 'a@far.test' }, { ids: [1] })
  await fc.assert(
    fc.property(tools, args, claims, (tool, given, dimensions: any) => {
      const before = tenant.call(tool, given).classification
      const signals = intentSignals({ dimensions }, { model: 'm', slice: 'last_turn' })
      const after = tenant.call(tool, given, { signals }).classification
      for (const name of DIMENSION_NAMES) {
        const fills = before[name].value === 'unknown' && name in dimensions
        expect(after[name]).toEqual(fills ? { value: dimensions[name], source: 'inferred' } : before[name])
      }
    }),
    { seed: 1, numRuns: 300 },
  )
})

describe.skipIf(!hasOutside)('public MCP tools', () => {
  test('names alone find 90% of the reads, and take at most 1% of the rest for one', () => {
    const shareRead = (readOnly: boolean) => {
      const tools = outsideCases('data/mcp-tools.json').filter((tool) => !!tool.annotations?.readOnlyHint === readOnly)
      return (
        tools.filter(({ name }) => plain.call(name).classification.operation.value === 'read').length / tools.length
      )
    }
    expect(shareRead(true)).toBeGreaterThanOrEqual(0.9)
    expect(shareRead(false)).toBeLessThanOrEqual(0.01)
  })
})
