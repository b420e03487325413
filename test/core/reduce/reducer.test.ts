import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { classifyAtEdge } from '../../../src/core/reduce/measure.ts'
import { OriginMemory, requestAnchors } from '../../../src/core/reduce/origin.ts'
import { adoptReduced } from '../../../src/core/reduce/reducer.ts'
import { faultsOf, session } from '../../support/rehearsal.ts'

const IN = 'kim@acme.example'
const OUT = 'eve@far.test'

describe('recipients', () => {
  test.each([
    [{ to: `"Kim, Lee" <${IN}>; pat@EU.acme.example (Pat)` }, 2, false],
    [{ to: 'kim@bücher.example' }, 1, false],
    [{ message: { ccRecipients: [{ emailAddress: { address: IN, name: 'Kim' } }] } }, 1, false],
    [{ to: IN, from_email: OUT, body: `ask ${OUT}`, email_id: 'm1', date_to: '2030' }, 1, false],
    [{ email: { to: IN, subject: `About ${OUT}` } }, 1, false],
    [{ to: IN, BCC_LIST: OUT }, 2, true],
    [{ to: IN, forwardTo: { [OUT]: 'Eve' } }, 2, true],
    [{ to: `${IN} ${OUT}` }, 2, true],
    [{ to: `"${IN}" <${OUT}>` }, 2, true],
    [{ to: 'kim@аcme.example' }, 1, true],
    [{ to: 'kim@ａcme.example' }, 1, true],
    [{ to: 'kim@acme.example.far.test' }, 1, true],
    [{ to: 'eve%far.test@acme.example' }, 1, true],
    [{ to: [IN, 'U0123'] }, 2, undefined],
    [{ to: [IN, { id: 7 }] }, 2, undefined],
    [{ to: IN, phone: 2025550188 }, 2, undefined],
    [{ to: `${IN}@far` }, 2, undefined],
    [{ to: IN, also: OUT }, 1, undefined],
    [{ to: IN, grants: { [OUT]: 'read' } }, 1, undefined],
  ])('%j', (args, count, external) => {
    const { signals } = classifyAtEdge(args, { domains: ['acme.example', 'xn--bcher-kva.example'] })
    expect([signals.recipient_count, signals.recipient_external]).toEqual([count, external])
  })

  test("a principal's label picks the perimeter", () => {
    const tenant = session({ perimeter: { domains: ['acme.example'], by_label: { customer: { far: ['far.test'] } } } })
    const external = (labels: object) =>
      [IN, OUT].map((to) => tenant.call('send', { to }, { labels }).inputs.signals.recipient_external)
    expect(external({ team: 'ops' })).toEqual([false, true])
    expect(external({ customer: 'far' })).toEqual([true, false])
    expect(external({ customer: 'constructor' })).toEqual([undefined, undefined])
  })
})

test.each([
  [{ amount: 19.99 }, 1999],
  [{ amount: '1.234,50 €' }, 123_450],
  [{ amount: '$1,250' }, 125_000],
  [{ Amount: '-12.5', currency: 'kwd' }, 12_500],
  [{ currency: 'JPY', items: [{ unitPrice: 300 }, { price: 200 }] }, 500],
  [{ amount: { value: '10.00', currency_code: 'EUR' }, fee_amount_cents: 30 }, 1030],
  [{ amount: null, max_price: 9 }, undefined],
  [{ amount: '1e9' }, 'unreadable'],
  [{ amount: '5 mil' }, 'unreadable'],
  [{ amount: 1e300 }, 'unreadable'],
  [{ amount: true }, 'unreadable'],
  [{ a: { amount: 1, currency: 'EUR' }, b: { amount: 1, currency: 'JPY' } }, 'unreadable'],
])('the amount of %j', (args, amount) => {
  const { signals, amount_unreadable } = classifyAtEdge(args, { amounts: 'major' })
  expect(amount_unreadable ? 'unreadable' : signals.amount).toBe(amount)
})

describe('contracts', () => {
  test('each field comes from the most specific key that has it', () => {
    const contracts = {
      'crm.get': { keep: ['id'] },
      'crm.*': { keep: ['id', 'q'], resource: 'args.id' },
      'server:crm': { signals: { data_class: 'personal', record_count: { cel: 'args.limit' } }, resource: 'crm' },
    }
    expect(session({ contracts }).call('crm.get', { id: 'c1', q: 'x', limit: 9 }).call).toMatchObject({
      server: 'crm',
      kept: { id: 'c1' },
      resource: 'c1',
      facts: { signals: { data_class: 'personal', record_count: 9 } },
    })
  })

  test('an amount whose expression fails is unreadable', () => {
    const tenant = session({ contracts: { t: { signals: { amount: 'args.cents' } } } })
    expect(tenant.call('t', { cents: 5 }).call.facts).toEqual({ signals: { amount: 5 } })
    expect(tenant.call('t', { cents: 'five' }).call.facts).toEqual({ signals: {}, amount_unreadable: true })
  })

  test('a declared anchor is a target, whatever its name', () => {
    const tenant = session({ contracts: { t: { anchors: { 'job.note': 'email' } } } })
    expect(tenant.call('t', { job: { note: `for ${OUT}` } }).inputs.target_origin).toBe('unseen')
  })

  test('faults name their place', () => {
    const file = {
      perimeter: { domains: ['https://acme.example'] },
      contracts: { t: { signals: { op: 'reed', amount: 'args.' } } },
    }
    expect(faultsOf(file)).toEqual([
      expect.stringContaining('perimeter.domains[0] must be a domain'),
      expect.stringContaining('contracts.t.signals.op '),
      expect.stringContaining('contracts.t.signals.amount is not valid CEL'),
    ])
  })
})

describe('a tool bus', () => {
  const tenant = session({
    unwrap: [{ tool: '*_call', name: 'id', args: 'input' }],
    contracts: { 'provider:bus_call': { keep: ['n'] } },
  })

  test('is decided as the call inside it', () => {
    const { call, classification } = tenant.call('bus_call', { id: 'db.drop', input: { n: 1 } })
    expect(call).toMatchObject({ tool: 'db.drop', args: { n: 1 }, server: 'db', kept: { n: 1 } })
    expect(classification.operation.value).toBe('delete')
    expect(tenant.call('bus_call', { id: 'other_call', input: { id: 'db.drop' } }).call.tool).toBe('db.drop')
  })

  test.each([
    [{ id: 'not a name' }],
    [{ id: ['db.drop'] }],
    [{ id: 'db.drop', input: [1] }],
    [{ id: 'db.drop', input: '{' }],
  ])('refuses %j', (args) => expect(() => tenant.call('bus_call', args)).toThrow(/^args\.(id|input) /))
})

test('a call that arrives reduced keeps its signals, and its tokens are its anchors', () => {
  const { reducer } = session({ policy: { rules: [{ id: 'r', when: 'args.kind == "x"', verdict: 'deny' }] } }).rehearsal
  const [named, other] = ['<email:0123456789abcdef>', '<phone:fedcba9876543210>']
  const adopt = (to: string) =>
    adoptReduced(reducer, {
      tool: 'mail.send',
      args_redacted: { kind: 'x', to: [to] },
      signals: { amount: -5 },
      resource_ref: OUT,
    })
  expect(adopt(named)).toMatchObject({
    facts: { signals: { amount: 5 }, when: { true: ['r'] } },
    resource: reducer.tokenise('email', OUT),
  })
  const memory = new OriginMemory([requestAnchors([named])])
  expect([named, other].map((to) => memory.originsOf(adopt(to).anchors).origin)).toEqual(['request', 'unseen'])
})

test('any arguments reduce to facts that can be recorded', async () => {
  const tenant = session({
    perimeter: { domains: ['acme.example'], amounts: 'major' },
    contracts: { '*': { keep: ['to'], anchors: { url: 'host' } } },
  })
  const key = fc.constantFrom('to', 'amount', 'ids', 'url', 'password', 'currency', 'path', 'constructor')
  await fc.assert(
    fc.property(fc.dictionary(key, fc.jsonValue()), (args) => {
      const { inputs } = tenant.call('t', args)
      expect(JSON.parse(JSON.stringify(inputs))).toEqual(inputs)
    }),
    { seed: 1, numRuns: 500 },
  )
})
