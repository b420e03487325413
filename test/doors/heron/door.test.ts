import { describe, expect, test } from 'vitest'
import { verifiedLog } from '../../support/evidence.ts'
import { client, ok } from '../../support/gateway.ts'
import { H, openBody, vendorOf } from '../../support/heron.ts'
import { errorOf, times, useShops } from '../../support/shop.ts'

const openShop = useShops()

async function setUp(extras: object = {}) {
  const shop = await openShop(extras)
  const vendor = await vendorOf(shop)
  const run = await vendor.open()
  const view = ({ action_id }: any) => ok(shop.platform.get(`/v1/actions/${action_id}`))
  const log = async (...decided: any[]) => verifiedLog(shop, [...decided, ...(await Promise.all(decided.map(view)))])
  return { shop, vendor, run, view, log }
}

const ruling = ({ decision }: any) => `${decision.verdict} ${decision.effect}`
const findings = ({ report }: any) =>
  report.findings.flatMap(({ code, actions }: any) => actions.map(({ action }: any) => `${code} ${action}`)).sort()

describe('deciding', () => {
  test('gives all five verdicts, on one chain that the log shows', async () => {
    const rules = [
      { id: 'few', match: { tool: 'shop.purge', count_over: 1 }, verdict: 'modify' },
      { id: 'look', match: { tool: 'shop.edit', not_after: { operation: ['execute'] } }, verdict: 'defer' },
    ]
    const { run, log } = await setUp({ rules })
    const decided = []
    for (const tool of ['get_order', 'wipe', 'refund', 'purge', 'edit']) {
      decided.push(await run.decide(`shop.${tool}`, { signals: { record_count: 3 } }))
    }
    expect(decided.map(ruling)).toEqual(['ALLOW', 'DENY', 'STEP_UP', 'MODIFY', 'DEFER'].map((v) => `${v} enforced`))
    expect(decided[3].decision.transform).toMatchObject({ note: expect.any(String), reduce_magnitude_to: 'single' })
    expect(decided[4].decision.pending).toEqual({ prior_operation: ['execute'] })
    const hashes = [run.opened.head_hash, ...decided.map(({ chain }) => chain.record_hash)]
    expect(decided.map(({ chain }) => chain.prev_hash)).toEqual(hashes.slice(0, -1))
    for (const [index, outcome] of ['EXECUTED', 'BLOCKED', 'ESCALATED', 'BLOCKED', 'BLOCKED'].entries()) {
      expect(await run.report(decided[index], outcome)).toEqual({ ok: true, signature_valid: true })
    }
    expect(findings(await log(...decided))).toEqual([])
  })

  test('lets a rule read the kept arguments, and trusts the tokens of the request', async () => {
    const rules = [
      { id: 'vip', match: { tool: 'shop.note' }, when: 'args.tier == "vip"', verdict: 'deny' },
      { id: 'stranger', match: { origin: ['unseen'] }, verdict: 'deny' },
    ]
    const { vendor } = await setUp({ rules })
    const named = '<email:00000000000000aa>'
    const run = await vendor.open('run-2', { original_request: { hash: H('mail'), anchors: [named] } })
    const verdict = async (tool: string, args_redacted: object) => ruling(await run.decide(tool, { args_redacted }))
    expect(await verdict('shop.note', { tier: 'vip' })).toBe('DENY enforced')
    expect(await verdict('shop.note', { tier: 'basic' })).toBe('ALLOW enforced')
    expect(await verdict('shop.mail', { to: named })).toBe('ALLOW enforced')
    expect(await verdict('shop.mail', { to: '<email:00000000000000bb>' })).toBe('DENY enforced')
  })

  test('takes any number that JavaScript writes, and the log that keeps it verifies', async () => {
    const { run, log } = await setUp()
    const decided = await run.decide('shop.get_order', { args_redacted: { 7: 2 ** 60 } })
    expect((await log(decided)).bundle).toContain(`{"7":${2 ** 60}}`)
  })

  test('replays a known key whatever its seq and time, and refuses it for another call', async () => {
    const { run } = await setUp()
    const first = await run.decide('shop.get_order', { callId: 'c0' })
    await run.report(first, 'EXECUTED')
    expect(await run.decide('shop.get_order', { callId: 'c0', seq: 0 })).toEqual(first)
    expect(await run.decide('shop.get_order', { callId: 'c0' })).toMatchObject({ ...first, receipt: {} })
    const conflict = '409 idempotency_conflict Idempotency-Key'
    expect(await errorOf(run.submit('shop.wipe', { callId: 'c0' }))).toBe(conflict)
    expect(await errorOf(run.submit('shop.get_order', { callId: 'c0', args: { id: 2 } }))).toBe(conflict)
  })

  test('takes each seq once, in any order', async () => {
    const { run } = await setUp()
    const raced = await times(8, (index) => run.submit('shop.get_order', { callId: `c${index}`, seq: 2 ** 31 - 1 }))
    expect(raced.map(({ status }) => status).sort()).toEqual([200, ...Array(7).fill(409)])
    expect(raced.find(({ status }) => status === 409)?.body.error.code).toBe('seq_used')
    expect(ruling(await run.decide('shop.get_order', { seq: 5 }))).toBe('ALLOW enforced')
  })

  test('refuses what the wire refuses, and records none of it', async () => {
    const { shop, vendor, run } = await setUp()
    const open = (more: object) => errorOf(vendor.wire.post('/v1/sessions', openBody('other', more)))
    const grant = (more: object) => open({ grant: { hash: H('grant'), ...more } })
    const signals = (signals: object) => errorOf(run.submit('shop.get_order', { signals }))
    const refusals = await Promise.all([
      open({ principal: { type: 'human', ref: 'ines@larch.example' } }),
      open({ task: { ref: '+12025550143' } }),
      open({ original_request: { hash: H(''), anchors: ['ines@larch.example'] } }),
      grant({ ref: 'ines@larch.example' }),
      grant({ scope: { allowed_tools: [] } }),
      grant({ scope: { bounds: { operation: ['unknown'] } } }),
      signals({ instructions_hash: 'sha256:zz' }),
      signals({ inferred: 'operation' }),
      signals({ human_authorized: true, human_decision: 'DECLINE' }),
      signals({ human_decision: 'APPROVE' }),
      signals({ resolves_action: 'act_1' }),
      signals({ approver: 'usr_7' }),
      signals({ human_authorized: true, resolves_action: 'act_1', human_decision: 'APPROVE' }),
      errorOf(run.submit('shop.get_order', { seq: 2 ** 31 })),
      errorOf(vendor.wire.post('/v1/actions', '')),
    ])
    expect(refusals.filter((refusal) => !refusal.startsWith('400 '))).toEqual([])
    expect(await errorOf(run.submit('shop.get_order', { session_external_id: 'other' }))).toMatch(/^404 session_not/)
    const as = (key?: string) => errorOf(client(`${shop.url}/heron`, key).post('/v1/sessions', openBody('other')))
    expect([await as(), await as(shop.agent.key)]).toEqual(['401 missing_key', '403 role_not_allowed'])
    expect((await run.decide('shop.get_order')).chain.prev_hash).toBe(run.opened.head_hash)
  })

  test('opens and closes a session of any name, again and again', async () => {
    const { vendor } = await setUp()
    for (const id of ['чат 1/2', '100%', 'a%2Fb']) {
      const run = await vendor.open(id)
      expect((await vendor.open(id)).opened).toEqual(run.opened)
      expect([await run.close(), await run.close()]).toEqual([{ ok: true }, { ok: true }])
      expect(await errorOf(run.submit('shop.get_order'))).toBe('409 session_closed session')
    }
  })
})

describe('an answer as a new action', () => {
  test('lifts the hold once, under the held call’s own key too', async () => {
    const { run, view, log } = await setUp()
    const held = await run.decide('shop.refund', { callId: 'c1' })
    await run.report(held, 'ESCALATED')
    const approve = (more: object) => run.answer(held, 'shop.refund', 'APPROVE', 'usr_7', more)
    const lifted = await approve({ callId: 'c1' })
    expect(ruling(lifted)).toBe('ALLOW enforced')
    expect((await approve({ callId: 'c1' })).action_id).toBe(lifted.action_id)
    expect(ruling(await run.decide('shop.refund', { callId: 'c1' }))).toBe('STEP_UP enforced')
    await run.report(lifted, 'EXECUTED')
    const again = await approve({})
    expect(ruling(again)).toBe('STEP_UP enforced')
    expect(await view(held)).toMatchObject({ status: 'skipped', approval: { status: 'approved' } })

    const { of, types } = await log(held, lifted, again)
    expect(types({ id: held.action_id })).toEqual(['decision', 'hold', 'amendment', 'answer', 'outcome'])
    expect(of({ id: lifted.action_id })).toMatchObject([{ resolves: held.action_id }, { approval: held.action_id }, {}])
    expect(of({ id: again.action_id })[0]).toMatchObject({ prior_answer: { decision: 'approve' } })
  })

  test('lifts nothing for another agent, principal, task, tool or arguments, from the principal, or with no action named', async () => {
    const { vendor, run, view } = await setUp({ rules: [{ id: 'too', match: { tool: 'pay' }, verdict: 'step_up' }] })
    const held = await run.decide('shop.refund')
    const answerIn = async (id: string, more: object) =>
      (await vendor.open(id, more)).answer(held, 'shop.refund', 'APPROVE', 'usr_7')
    const misfits = [
      await answerIn('run-2', { agent: { external_id: 'other-agent' } }),
      await answerIn('run-3', { principal: { type: 'human', ref: 'usr_2' } }),
      await answerIn('run-4', { task: { ref: 'job-2' } }),
      await run.answer(held, 'pay', 'APPROVE', 'usr_7'),
      await run.answer(held, 'shop.refund', 'APPROVE', 'usr_7', { args: { amount: 9e6 } }),
      await run.answer(held, 'shop.refund', 'APPROVE', 'usr_1'),
      await run.answer({ action_id: 'act_1' }, 'shop.refund', 'APPROVE', 'usr_7'),
      await run.decide('shop.refund', { signals: { human_authorized: true, approver: 'usr_7' } }),
    ]
    expect(misfits.map(ruling)).toEqual(Array(8).fill('STEP_UP enforced'))
    expect(await view(held)).toMatchObject({ status: 'pending_approval', approval: { votes: [] } })
  })

  test('may have the held call’s id and seq, as a derived store gives it', async () => {
    const { run } = await setUp()
    const same = { callId: 'c1', seq: 77 }
    const held = await run.decide('shop.refund', same)
    expect(ruling(await run.answer(held, 'shop.refund', 'APPROVE', 'usr_7', same))).toBe('ALLOW enforced')
    expect(await errorOf(run.submit('shop.get_order', { seq: 77 }))).toBe('409 seq_used seq')
  })

  test('lifts the hold of a run that has ended, in one later run of the same job', async () => {
    const { shop, vendor, log } = await setUp()
    const open = (id: string) => vendor.open(id, { task: { ref: 'job-1' } })
    const first = await open('first')
    const [held, answeredHere] = [await first.decide('shop.refund'), await first.decide('shop.refund')]
    await first.close()
    const runs = await times(4, (index) => open(`later-${index}`))
    const answers = await times(4, (index) => runs[index]!.answer(held, 'shop.refund', 'APPROVE', 'usr_7'))
    expect(answers.map(ruling).sort()).toEqual(['ALLOW enforced', ...Array(3).fill('STEP_UP enforced')])

    await ok(shop.approver.post(`/v1/actions/${answeredHere.action_id}/answer`, { decision: 'approve' }))
    const takenUp = await runs[0]!.answer(answeredHere, 'shop.refund', 'APPROVE')
    expect(ruling(takenUp)).toBe('ALLOW enforced')
    const { of } = await log(held, answeredHere, takenUp, ...answers)
    expect(of({ id: takenUp.action_id })[1]).toMatchObject({ type: 'release', approval: answeredHere.action_id })
  })

  test('lifts nothing once the hold has expired, which the log shows', async () => {
    const { run, view, log } = await setUp({ approval: { expires: '200ms' } })
    const held = await run.decide('shop.refund')
    await expect.poll(async () => (await view(held)).status, { timeout: 20_000 }).toBe('expired')
    expect(ruling(await run.answer(held, 'shop.refund', 'APPROVE', 'usr_7'))).toBe('STEP_UP enforced')
    expect((await log(held)).of({ id: held.action_id }).at(-1)).toMatchObject({ type: 'outcome', status: 'expired' })
  })

  test('has one winner among several at once', async () => {
    const { run } = await setUp()
    const held = await run.decide('shop.refund')
    const answers = await times(6, (index) => run.answer(held, 'shop.refund', 'APPROVE', `usr_${index + 2}`))
    expect(answers.filter(({ decision }) => decision.verdict === 'ALLOW')).toHaveLength(1)
  })

  test('is one vote of a quorum, and may name the answer before it', async () => {
    const { run, log } = await setUp({ approval: { quorum: 2 } })
    const chain = [await run.decide('shop.refund')]
    for (const approver of ['usr_7', 'usr_7', undefined, 'usr_8']) {
      chain.push(await run.answer(chain.at(-1), 'shop.refund', 'APPROVE', approver))
    }
    expect(chain.map(({ decision }) => decision.verdict)).toEqual([...Array(4).fill('STEP_UP'), 'ALLOW'])
    expect((await log(...chain)).report.counts.approvals.approved).toBe(2)
  })

  test('takes up what people answered at the gateway', async () => {
    const { shop, run, log } = await setUp()
    const verdicts = []
    for (const decision of ['approve', 'decline']) {
      const held = await run.decide('shop.refund')
      await ok(shop.approver.post(`/v1/actions/${held.action_id}/answer`, { decision }))
      const answer = await run.answer(held, 'shop.refund', 'APPROVE')
      verdicts.push(ruling(answer))
      await log(answer)
    }
    expect(verdicts).toEqual(['ALLOW enforced', 'DENY enforced'])
  })

  test('does not lift a rule’s DENY, a stop or a budget', async () => {
    const budgets = [{ id: 'one', match: { tool: ['shop.refund'] }, per: 'tenant', calls: 1, window: 'day' }]
    const { shop, run, log } = await setUp({ budgets })
    const held = await times(4, () => run.decide('shop.refund'))
    const answers: any[] = []
    const approveNext = async () => answers.push(await run.answer(held[answers.length], 'shop.refund', 'APPROVE'))
    await approveNext()
    await approveNext()
    await shop.reconfigure({ rules: [{ id: 'now-never', verdict: 'deny' }] })
    await approveNext()
    await shop.reconfigure({})
    await ok(shop.admin.put('/v1/stops/tenant', {}))
    await approveNext()
    expect(answers.map(({ decision }) => `${decision.verdict} ${decision.rule}`)).toEqual([
      'ALLOW refunds',
      'DENY one',
      'DENY now-never',
      'DENY tenant_stopped',
    ])
    await log(...answers)
  })

  test('brings the words of an approver who has declined at the gateway', async () => {
    const { shop, run, view } = await setUp()
    const held = await run.decide('shop.refund')
    await ok(
      shop.approver.post(`/v1/actions/${(await view(held)).id}/answer`, { decision: 'decline', reason: 'Too much' }),
    )
    const { decision } = await run.answer(held, 'shop.refund', 'APPROVE')
    expect([decision.verdict, decision.reason]).toEqual([
      'DENY',
      expect.stringContaining('The approver wrote: "Too much"'),
    ])
  })

  test('is an enforced DENY where the person said no, in a shadow window too', async () => {
    const { shop, run, view, log } = await setUp()
    const held = await run.decide('shop.refund')
    await ok(shop.admin.post('/v1/shadow', { duration: '1h', reason: 'rehearsal' }))
    const rehearsed = await run.decide('shop.refund')
    const declined = await run.answer(held, 'shop.refund', 'DENY', 'usr_7')
    const unheld = await run.answer(rehearsed, 'shop.refund', 'DECLINE', 'usr_7')
    const alone = await run.decide('shop.get_order', { signals: { human_decision: 'DECLINE' } })
    expect([rehearsed, declined, unheld, alone].map(ruling)).toEqual([
      'STEP_UP advisory',
      'DENY enforced',
      'DENY enforced',
      'ALLOW enforced',
    ])
    expect(await view(held)).toMatchObject({ status: 'denied', refusal: { by: 'person' } })
    await log(held, alone)
  })
})

describe('statements', () => {
  test('are kept whatever they say, and become findings', async () => {
    const { vendor, run, log } = await setUp()
    const forged = await run.decide('shop.get_order')
    const foreign = await run.decide('shop.get_order', { chain: { prev_hash: H('elsewhere') } })
    const silent = await run.decide('shop.get_order')
    const breach = await run.decide('shop.wipe')
    const altered = { ...run.statement(forged, 'FAILED'), outcome: 'EXECUTED' }
    expect(await ok(vendor.wire.post('/v1/executions', altered))).toEqual({ ok: true, signature_valid: false })
    await run.report(foreign, 'NOT_ATTEMPTED')
    await run.report(breach, 'EXECUTED')
    expect(findings(await log(forged, foreign, silent, breach))).toEqual([
      `executed_against_verdict ${breach.action_id}`,
      `invalid_caller_signature ${forged.action_id}`,
      `missing_execution ${silent.action_id}`,
      `prev_hash_never_issued ${foreign.action_id}`,
    ])
  })

  test('are recorded once, and only for the decision that they name', async () => {
    const { vendor, run, view } = await setUp()
    const decided = await run.decide('shop.get_order')
    const send = (more: object) => errorOf(vendor.wire.post('/v1/executions', run.statement(decided, 'FAILED', more)))
    expect(await send({ decision_id: 'dec_1' })).toBe('400 decision_mismatch decision_id')
    expect(await send({ action_id: 'act_1' })).toMatch(/^404 action_not_found/)
    await times(3, () => run.report(decided, 'EXECUTED', { result_hash: H('done') }))
    const action = await view(decided)
    expect([action.status, action.result_hash, action.amendments]).toEqual(['executed', H('done'), undefined])
  })

  test('verify with half of a surrogate pair in them, as the SDK signs it', async () => {
    const { run, view } = await setUp()
    const decided = await run.decide('shop.get_order', { args_redacted: { cut: '\\ud83d 😀 \ud83d' } })
    expect(await run.report(decided, 'FAILED', { error_code: 'a\ud83d' })).toMatchObject({ signature_valid: true })
    expect((await view(decided)).failure.code).toBe('a\ufffd')
  })
})

describe('a published catalogue', () => {
  const tools = [
    { name: 'alpha', aliases: ['ALPHA'], signals: { op: 'delete' } },
    { name: 'beta', signals: { op: 'delete' } },
  ]

  test('classifies calls where the tenant file is silent, and outlives a new file', async () => {
    const catalogue = { beta: { op: 'read' } }
    const { shop, vendor, run, view, log } = await setUp({ catalogue })
    const publish = () => ok(vendor.wire.put('/v1/tool-catalog', vendor.signs({ v: 1, tools })))
    const answer = { ok: true, catalog_hash: H({ v: 1, tools }), tools: 2, signature_valid: true }
    expect([await publish(), await publish()]).toEqual([answer, { ...answer, replay: true }])
    await shop.reconfigure({ catalogue, retention: { details: '30d' } })
    const decided = [await run.decide('ALPHA'), await run.decide('beta')]
    expect((await Promise.all(decided.map(view))).map(({ classification }) => classification.operation)).toEqual([
      { value: 'delete', source: 'catalogued' },
      { value: 'read', source: 'catalogued' },
    ])
    const { records } = await log(...decided)
    expect(records.filter(({ event }) => event === 'catalogue.published')).toMatchObject([
      { data: { catalog_hash: answer.catalog_hash, signature_valid: true } },
    ])
  })

  test('brings a rule, and its condition, to a call made under an alias', async () => {
    const rules = [{ id: 'forced', match: { tool: 'alpha' }, when: 'args.force', verdict: 'deny' }]
    const { vendor, run } = await setUp({ rules })
    const forced = async () => ruling(await run.decide('ALPHA', { args_redacted: { force: true } }))
    expect(await forced()).toBe('ALLOW enforced')
    await ok(vendor.wire.put('/v1/tool-catalog', vendor.signs({ v: 1, tools })))
    expect(await forced()).toBe('DENY enforced')
  })

  test('is canonicalised before its signature is checked, kept with a bad one, and refused with a conflict', async () => {
    const { vendor } = await setUp()
    const { signature } = vendor.signs({ v: 1, tools })
    const put = (tools: object[]) => vendor.wire.put('/v1/tool-catalog', { v: 1, tools, signature })
    expect(await ok(put(tools.toReversed()))).toMatchObject({ signature_valid: true })
    expect(await ok(put(tools.slice(1)))).toMatchObject({ tools: 1, signature_valid: false })
    for (const extra of [tools[1], { name: 'c', aliases: ['ALPHA'] }, { name: 'c', signals: { op: 'unknown' } }]) {
      expect(await errorOf(put([...tools, extra as object]))).toMatch(/^400 invalid_catalogue/)
    }
  })
})

test('once this door is used, writing a config warns of each condition that it cannot feed', async () => {
  const { shop, run } = await setUp()
  const rule = (id: string, when: string) => ({ id, match: { tool: 'git.push' }, when, verdict: 'deny' })
  const file = {
    contracts: { 'git.*': { keep: ['branch', 'to'], anchors: { to: 'email' } } },
    rules: [
      rule('kept', 'args.branch == "args.other" && args["branch"] != tool'),
      rule('dropped', 'args.force == true'),
      rule('tokenised', 'args.to == "a"'),
      rule('labelled', 'labels.team == "a"'),
    ],
  }
  expect((await shop.reconfigure(file)).warnings).toEqual([])
  await run.decide('shop.get_order')
  await expect.poll(async () => (await shop.reconfigure(file)).warnings, { timeout: 10_000 }).not.toEqual([])
  const { warnings } = await shop.reconfigure(file)
  expect(warnings.map(({ path, message }: any) => `${path} ${message.split(',')[0]}`)).toEqual([
    'policy.rules[4].when of rule dropped reads args.force',
    'policy.rules[5].when of rule tokenised reads args.to',
    "policy.rules[6].when of rule labelled reads the principal's labels",
  ])
})

describe("what Heron's SDK sends unchecked", () => {
  test('any name for a tool or an agent is decided, catalogued and logged without its free text', async () => {
    const { vendor, view, log } = await setUp({
      rules: [{ id: 'quiet', match: { tool: 'Send--Email' }, verdict: 'deny' }],
    })
    const tools = [
      { name: '@acme/search', aliases: ['Ask jane@acme.example'], signals: { op: 'delete' } },
      { name: 'Send Email', signals: {} },
    ]
    const published = await ok(vendor.wire.put('/v1/tool-catalog', vendor.signs({ v: 1, tools })))
    expect(published).toEqual({ ok: true, catalog_hash: H({ v: 1, tools }), tools: 2, signature_valid: true })

    const run = await vendor.open('run-2', { agent: { external_id: 'Billing Agent', name: 'n'.repeat(300) } })
    const decided = []
    for (const name of ['Send Email', '@acme/search', 'Ask jane@acme.example']) decided.push(await run.decide(name))
    const catalogued = { verdict: 'ALLOW', classification: { operation: { value: 'delete', source: 'catalogued' } } }
    expect(await Promise.all(decided.map(view))).toMatchObject([
      { agent: 'Billing--Agent', rule: 'quiet', classification: { operation: { value: 'send' } } },
      catalogued,
      catalogued,
    ])
    expect((await log(...decided)).bundle).not.toMatch(/jane|Send Email|Billing Agent/)
  })

  test('a prompt hash in any form is logged as a digest', async () => {
    const { run, log } = await setUp()
    const claim = { op: 'read', inferred: 'operation', inference_model: 'm', inference_slice: 'last_turn' }
    const decide = (inference_prompt_hash: string) =>
      run.decide('shop.get_order', { signals: { ...claim, inference_prompt_hash } })
    const { bundle } = await log(await decide(H('prompt').slice(7)), await decide('my judge, v2'))
    expect(bundle).toContain(H('prompt'))
    expect(bundle).not.toContain('my judge')
  })
})
