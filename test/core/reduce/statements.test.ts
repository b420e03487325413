import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import * as core from '../../../src/core/index.ts'
import { statedSignalsSchema } from '../../../src/core/reduce/signals.ts'
import { grantSchema, taskSchema } from '../../../src/core/reduce/task-grant.ts'

const DIGEST = core.hashText('x')
const pathOf = (result: any) => result.error?.issues[0].path.join('.')

describe('signals', () => {
  const group = {
    inferred: 'operation',
    inference_model: 'm',
    inference_prompt_hash: DIGEST,
    inference_slice: 'last_turn',
  }

  test.each([
    [{ resolves_action: 'a', human_decision: 'APPROVE', approver: 'p', shown_text_hash: DIGEST }, undefined],
    [{ human_decision: 'DECLINE', approver: 'p' }, undefined],
    [{ human_authorized: true, approver: 'p' }, undefined],
    [{ ...group, op: 'read', amount: null, data_class: 'unknown' }, undefined],
    [{ human_decision: 'APPROVE' }, 'resolves_action'],
    [{ resolves_action: 'a' }, 'human_decision'],
    [{ approver: 'p' }, 'approver'],
    [{ human_authorized: true, human_decision: 'DENY' }, 'human_authorized'],
    [{ human_authorized: true, resolves_action: 'a', human_decision: 'APPROVE' }, 'human_authorized'],
    [{ inferred: 'operation' }, 'inference_model'],
    [{ ...group, inferred: 'operation,human_decision' }, 'inferred'],
    [{ instructions_hash: 'sha256:abc' }, 'instructions_hash'],
    [{ recipient_count: '3' }, 'recipient_count'],
  ])('%j', (signals, fault) => expect(pathOf(statedSignalsSchema.safeParse(signals))).toBe(fault))
})

describe('task and grant', () => {
  test("a grant's document is hashed and dropped", () => {
    expect(grantSchema.parse({ document: { a: 1 }, ref: '' })).toEqual({ hash: core.hashCanonical({ a: 1 }) })
  })

  test.each([
    [{}, 'document'],
    [{ document: 1, hash: DIGEST }, 'document'],
    [{ hash: DIGEST, ref: 'kim@acme.example' }, 'ref'],
    [{ hash: DIGEST, scope: { allowed_tools: [] } }, 'scope.allowed_tools'],
    [{ hash: DIGEST, scope: { bounds: { operation: ['unknown'] } } }, 'scope.bounds.operation.0'],
  ])('refuses %j', (grant, fault) => expect(pathOf(grantSchema.safeParse(grant))).toBe(fault))

  test("a task's ref is no address", () => {
    expect(pathOf(taskSchema.safeParse({ ref: '+1 202 555 0188' }))).toBe('ref')
    expect(taskSchema.parse({ ref: 'job-1', parent_session_external_id: '' })).toEqual({ ref: 'job-1' })
  })
})

test('commitments tell the slots and the keys apart', async () => {
  expect(await core.instructionsHash({ system: 'a' })).toBe(await core.instructionsHash({ system: 'a', plan: null }))
  expect(await core.instructionsHash({ system: 'a', plan: 'b' })).not.toBe(
    await core.instructionsHash({ system: 'ab', plan: '' }),
  )
  expect(await core.shownTextHash('one', 'Pay?')).not.toBe(await core.shownTextHash('two', 'Pay?'))
})

describe('intent', () => {
  const row = {
    ref: 'call_1',
    operation: 'send',
    data_class: 'unknown',
    destination: 'external',
    reversibility: 'terminal',
  }
  const parse = (answer: unknown) => core.parseIntentAnswer(JSON.stringify(answer), ['call_1'])

  test('a question, its answer and the signals fit together', () => {
    const { prompt, refs } = core.buildIntentQuestion([{ tool: 'mail.send' }])
    expect(prompt).toBe(`${core.INTENT_PROMPT}\n\nThe calls:\n{"ref":"call_1","tool":"mail.send"}`)
    const [claim] = core.parseIntentAnswer(`Here:\n\`\`\`json\n${JSON.stringify({ calls: [row] })}\n\`\`\``, refs)
    const signals = core.intentSignals(claim!, { model: 'm', slice: 'last_turn' })
    expect(statedSignalsSchema.parse(signals)).toMatchObject({
      op: 'send',
      inference_prompt_hash: core.hashText(core.INTENT_PROMPT),
    })
    expect(core.stripMeasured(signals, { recipient_external: false }).inferred).toBe('operation,reversibility')
  })

  test.each([
    [[row, row]],
    [[{ ...row, ref: 'other' }]],
    [[{ ...row, why: 'x' }]],
    [[row, { ...row, ref: 'b', operation: 'constructor' }]],
    [{ calls: [row], note: 1 }],
  ])('%j is void', (answer) => expect(parse(answer)).toEqual([]))

  test('a damaged answer gives only values of the taxonomy', async () => {
    const answer = JSON.stringify([row])
    await fc.assert(
      fc.property(fc.nat(answer.length), fc.nat(3), fc.string({ maxLength: 3 }), (at, cut, piece) => {
        const claims = core.parseIntentAnswer(answer.slice(0, at) + piece + answer.slice(at + cut), ['call_1'])
        expect([[], parse([row])]).toContainEqual(claims)
      }),
      { seed: 1, numRuns: 1000 },
    )
  })
})

describe('credential shapes', () => {
  const random = 'q7Zk2Lw9Xc4Vb8Nm1As6Df3Gh5Jt0RyU'

  test.each([
    [`key: demo_${random}`, ['prefixed-token']],
    [`demo_${random.repeat(8)}`, ['prefixed-token']],
    [`sum=${'0f3a'.repeat(10)}`, ['long-hex']],
    [`${random}==`, ['long-opaque-token']],
    [`https://far.test/hook/${random}`, ['url-embedded-secret']],
    ['postgres://app:hunter2@db.far.test/main', ['url-embedded-secret']],
    ['see billing_export_monthly_totals_by_region and src/components/checkout/PaymentFormFields', undefined],
    ['https://far.test/blog/how-we-moved-twelve-services-in-2024', undefined],
    ['0198c0de-7a41-7d09-9b61-7c0e2f8a4d13', undefined],
  ])('%s', (value, shapes) => expect(core.detectCredentialWrite({ target: 'memory', value })?.shapes).toEqual(shapes))

  test('a warning holds none of the text, and a cycle ends', () => {
    const value: any = { steps: [random] }
    value.self = value
    expect(core.detectCredentialWrite({ target: 'flow', value })).toEqual({
      code: 'credential-shaped-write',
      level: 'warning',
      target: 'flow',
      shapes: ['long-opaque-token'],
    })
  })
})
