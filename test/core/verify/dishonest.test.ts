// The gateway holds the key here, so every hash and signature is good. What it recorded is not.

import { describe, expect, it } from 'vitest'
import { hashText } from '../../../src/core/crypto/hash.ts'
import { canonicalize } from '../../../src/core/crypto/jcs.ts'
import { isoTime, MINUTE } from '../../../src/core/duration.ts'
import { compilePolicy } from '../../../src/core/policy/compile.ts'
import { expandPolicy } from '../../../src/core/policy/expand.ts'
import { afterRelease, EMPTY_HISTORY } from '../../../src/core/policy/history.ts'
import { verifyBundle } from '../../../src/core/verify/index.ts'
import { KEYS, ordinaryLog, POLICY, type ScriptedChain, ScriptedLog } from '../../support/scripted-log.ts'

type Script = (session: ScriptedChain, log: ScriptedLog) => unknown

const LAX = { ...POLICY, rules: [{ id: 'all', layer: 'tenant' as const, match: {}, verdict: 'ALLOW' as const }] }
const RELEASE = { type: 'release', deadline: isoTime(0) }
const shadow = { window: { kind: 'shadow' as const, id: 'w' } }
const rehearse = (session: ScriptedChain) => session.decide('db.drop', {}, shadow).release().end()
const openWindow = (log: ScriptedLog, more: object = {}) =>
  log.event('window.opened', {
    ...shadow.window,
    starts_at: isoTime(log.now),
    ends_at: isoTime(log.now + 10 * MINUTE),
    ...more,
  })

/** On Heron's door an answer is a new action, which is released on the held one's approvals. */
function resolve(session: ScriptedChain, held: string, tool = 'pay.refund') {
  return session.decide(tool, { resolves: held }).answer('approve', { action: held })
}

const approvedAndPassedOn = (session: ScriptedChain, answers = 2) => {
  session.decide('pay.refund').hold()
  for (let count = 0; count < answers; count++) session.answer()
  return session.refuse({ status: 'skipped', outcome: 'SKIPPED' }).decision.action
}
const borrow = (log: ScriptedLog, approval: string) =>
  log.session().decide('pay.refund', { resolves: approval }).release({ approval }).end()

const PAY = expandPolicy({ extends: 'none', rules: [{ id: 'pay', match: { tool: 'pay.out' }, verdict: 'step_up' }] })
function approved(log: ScriptedLog, session: ScriptedChain, answer: object = { remember: 'session' }) {
  log.publish({ ...POLICY, rules: [...POLICY.rules, ...PAY.rules] })
  return session.decide('pay.out').hold({ quorum: 1 }).answer('approve', answer).releaseApproved().end().decision.action
}
const recall = (session: ScriptedChain, approval: string, rule = 'pay', tool = 'pay.out') =>
  session
    .decide(tool)
    .release({ remembered: [{ rule, approval }] })
    .end()
function stand(log: ScriptedLog, more: object = {}) {
  const action = approved(log, log.session(), {})
  const expires_at = isoTime(log.now + 60 * MINUTE)
  log.event('approval.remembered', { id: 'rem_1', action, agent: 'bot', rules: 'pay', expires_at, ...more })
}

async function reportOn(script: Script, open: object = {}) {
  const log = new ScriptedLog()
  script(log.session(open), log)
  return verifyBundle(await log.bundle({}, true), { keys: KEYS })
}

function propose(log: ScriptedLog, { published = true } = {}) {
  const named = { policy: compilePolicy(LAX).hash, catalogue: log.catalogue.hash }
  log.documents.set(named.policy, canonicalize(LAX))
  if (published) log.event('candidate.written', named)
  return { ...named, verdict: 'ALLOW', rule: 'all' }
}
const monitorAll = (log: ScriptedLog) =>
  log.publish({ ...POLICY, monitored: [{ id: 'watch', layer: 'tenant', match: {}, verdict: 'DENY' }] })

const LIES: [what: string, code: string, script: Script][] = [
  [
    'a candidate’s verdict that it would not give',
    'candidate_mismatch',
    (s, log) => s.run('crm.get_note', { candidate: { ...propose(log), verdict: 'DENY' } }),
  ],
  [
    'a candidate that was never proposed',
    'not_in_force',
    (s, log) => s.run('crm.get_note', { candidate: propose(log, { published: false }) }),
  ],
  ['a candidate’s policy, enforced', 'not_in_force', (s, log) => s.run('db.drop', propose(log))],
  [
    'a monitored rule’s verdict that it would not give',
    'monitor_mismatch',
    (s, log) => [monitorAll(log), s.run('crm.get_note', { monitor: { verdict: 'ALLOW', rule: 'reads' } })],
  ],
  ['a monitored rule that was not run', 'monitor_mismatch', (s, log) => [monitorAll(log), s.run('crm.get_note')]],
  ['an ALLOW that its policy would deny', 'verdict_mismatch', (s) => s.run('db.drop', { verdict: 'ALLOW' })],
  ['a reset of a named session', 'record_misplaced', (s) => s.add({ type: 'reset', idle_ms: 0 })],
  ['another session’s approval that is short', 'approval_missing', (s, log) => borrow(log, approvedAndPassedOn(s, 1))],
  [
    'another session’s approval, used twice',
    'approval_missing',
    (s, log) => {
      const approval = approvedAndPassedOn(s)
      borrow(log, approval)
      borrow(log, approval)
    },
  ],
  ['an approval that nobody asked to remember', 'approval_missing', (s, log) => recall(s, approved(log, s, {}))],
  [
    'an approval that another session remembers',
    'approval_missing',
    (s, log) => recall(s, approved(log, log.session())),
  ],
  ['a remembered quorum', 'approval_missing', (s, log) => recall(s, approved(log, s), 'refunds', 'pay.refund')],
  [
    'another agent’s standing approval',
    'not_in_force',
    (s, log) => [stand(log, { agent: 'other' }), recall(s, 'rem_1')],
  ],
  [
    'a revoked standing approval',
    'not_in_force',
    (s, log) => {
      stand(log)
      log.event('approval.revoked', { id: 'rem_1' })
      log.now += 10 * MINUTE
      recall(s, 'rem_1')
    },
  ],
  ['another rule', 'rule_mismatch', (s) => s.run('crm.get_note', { rule: 'sends' })],
  ['an advisory effect with no window', 'effect_mismatch', (s) => s.run('db.drop', { effect: 'advisory' })],
  [
    'a milder classification',
    'classification_mismatch',
    (s) => s.run('crm.get_note').run('mail.send', { classification: s.decision.classification }),
  ],
  [
    'a context that forgets a read',
    'context_mismatch',
    (s) => Object.assign(s.run('hr.get_salary'), { history: EMPTY_HISTORY }).run('mail.send'),
  ],
  ["a call under another agent's name", 'context_mismatch', (s) => s.decide('crm.get_note', {}, { agent: 'boss' })],
  ['a release of a denied call', 'released_against_verdict', (s) => s.run('db.drop')],
  [
    "a release against an authority's DENY",
    'released_against_verdict',
    (s) => s.decide('crm.get_note').release({ authority: { verdict: 'DENY', effect: 'enforced' } }),
  ],
  ['a run with no release', 'ran_without_release', (s) => s.decide('crm.get_note').end()],
  ['two releases', 'already_released', (s) => s.decide('crm.get_note').release().release()],
  ['two outcomes', 'action_ended', (s) => s.run('crm.get_note').end()],
  ['a STEP_UP that was never held', 'approval_missing', (s) => s.decide('pay.refund').releaseApproved()],
  ['one approval of two', 'approval_missing', (s) => s.decide('pay.refund').hold().answer().releaseApproved()],
  [
    'a release after a no',
    'approval_missing',
    (s) => s.decide('pay.refund').hold().answer('decline').answer().answer().releaseApproved(),
  ],
  ['a lower quorum', 'quorum_too_low', (s) => s.decide('pay.refund').hold({ quorum: 1 })],
  [
    "a policy's hold passed off as an authority's",
    'quorum_too_low',
    (s) => s.decide('pay.refund').hold({ by: 'authority', quorum: 1 }).answer().releaseApproved(),
  ],
  ['an answer with no hold', 'not_held', (s) => s.decide('pay.refund').answer()],
  [
    'an answer after expiry',
    'not_held',
    (s, log) =>
      s
        .decide('pay.refund')
        .hold({ expires_at: isoTime(log.now - MINUTE) })
        .answer(),
  ],
  [
    "another action's approvals",
    'approval_missing',
    (s) => {
      const approval = s.decide('pay.refund').hold().answer().answer().decision.action
      s.decide('pay.refund').release({ approval })
    },
  ],
  [
    'an approval used twice',
    'approval_missing',
    (s) => {
      const approval = s.decide('pay.refund').hold().answer().decision.action
      resolve(s, approval).release({ approval }).decide('pay.refund', { resolves: approval }).release({ approval })
    },
  ],
  [
    "a step of another session's action",
    'action_unknown',
    (s, log) =>
      s.add({ type: 'amendment', action: log.session().run('crm.get_note').decision.action, outcome: 'FAILED' }),
  ],
  [
    'a read-back of a call that was refused',
    'read_back_misplaced',
    (s) =>
      s
        .decide('db.drop')
        .refuse()
        .add({ type: 'amendment', action: s.decision.action, outcome: 'EXECUTED', read_back: { verdict: 'verified' } }),
  ],
  [
    'an id from another position',
    'action_id_invalid',
    (s) => s.run('crm.get_note').run('crm.get_note', { action: s.decision.action }),
  ],
  ['a call after the close', 'record_misplaced', (s) => s.add({ type: 'close', cause: 'caller' }).decide('db.drop')],
  ['a second opening', 'record_misplaced', (s) => s.add({ type: 'open', agent: 'bot', stated: [], idle_reset_ms: 0 })],
  ["an admin's record in a session", 'record_misplaced', (s) => s.add({ type: 'admin', event: 'x', data: {} })],
  ['a time that falls', 'time_reversed', (s, log) => Object.assign(log, { now: 0 }) && s.decide('db.drop')],
  ['a record without its fields', 'field_malformed', (s) => s.add({ type: 'hold' })],
  [
    'a policy that was never published',
    'not_in_force',
    (s, log) => Object.assign(log, { policy: compilePolicy(LAX) }) && s.run('db.drop'),
  ],
  [
    'a policy long since replaced',
    'not_in_force',
    (s, log) => {
      log.publish(LAX)
      log.publish(POLICY)
      Object.assign(log, { policy: compilePolicy(LAX), now: log.now + MINUTE })
      s.run('db.drop')
    },
  ],
  ['a window that was never opened', 'not_in_force', rehearse],
  ["another agent's window", 'not_in_force', (s, log) => [openWindow(log, { agent: 'other' }), rehearse(s)]],
  [
    'a window that has been ended',
    'not_in_force',
    (s, log) => {
      openWindow(log)
      log.event('window.ended', { id: 'w' })
      log.now += MINUTE
      rehearse(s)
    },
  ],
  [
    'a window that is backdated',
    'not_in_force',
    (s, log) => {
      rehearse(s)
      log.now += MINUTE
      openWindow(log, { starts_at: isoTime(0) })
    },
  ],
]

describe('a dishonest gateway', () => {
  it.each(LIES)('is caught recording %s', async (_, code, script) => {
    const { result, faults } = await reportOn(script)
    expect(result).toBe('unsound')
    expect(faults[0]).toMatchObject({ code, line: expect.any(Number), field: expect.stringMatching(/^body\./) })
  })

  it('is caught forking its log, by a saved checkpoint or a receipt', async () => {
    const { log: shown, first } = ordinaryLog()
    // Salts are random, so the same script is a second history.
    const { log: other } = ordinaryLog()
    const bundle = await other.bundle()
    const codes = async (given: object, of = bundle) =>
      (await verifyBundle(of, { keys: KEYS, ...given })).faults.map(({ code }) => code)
    expect(await codes({})).toEqual([])
    for (const size of [5, undefined])
      expect(await codes({ checkpoint: await shown.checkpoint(size) })).toEqual(['log_forked'])
    expect(await codes({ receipts: [await first.receipt()] })).toEqual(['receipt_mismatch'])
    const session = await other.bundle({ chain: first.name, extends: 5 })
    expect(await codes({ checkpoint: await shown.checkpoint(5) }, session)).toEqual(['log_forked'])
  })

  it('is caught cutting its tail by a saved checkpoint, and left undecided by a receipt', async () => {
    const { log, second } = ordinaryLog()
    const [checkpoint, receipt] = [await log.checkpoint(), await second.receipt()]
    log.written.pop()
    const bundle = await log.bundle()
    expect((await verifyBundle(bundle, { keys: KEYS, checkpoint })).faults).toMatchObject([{ code: 'log_cut' }])
    expect(await verifyBundle(bundle, { keys: KEYS, receipts: [receipt] })).toMatchObject({
      ok: true,
      checks: { receipts: 'undecided' },
      undecided: [{ code: 'receipt_not_covered' }],
    })
  })

  it("is caught by a receipt whose answer is older than a bundle that should hold it, and by no other's", async () => {
    const { log, first, second } = ordinaryLog()
    const answer = { created_at: isoTime(0), ended_at: isoTime(log.now), receipt: await second.receipt() }
    log.written.pop()
    const receiptsIn = async (request = {}) =>
      (await verifyBundle(await log.bundle(request), { keys: KEYS, receipts: [answer] })).checks.receipts
    expect(await receiptsIn()).toBe('undecided')
    log.now += 2 * MINUTE
    const scopes = [{}, { chain: second.name }, { chain: first.name }, { from: 1 }]
    expect(await Promise.all(scopes.map(receiptsIn))).toEqual(['failed', 'failed', 'undecided', 'undecided'])
  })
})

describe('an honest gateway', () => {
  const TRUTHS: [string, Script, object?][] = [
    ['a remembered approval', (s, log) => recall(s, approved(log, s))],
    ['a standing approval', (s, log) => [stand(log), recall(s, 'rem_1')]],
    ['a window for every agent', (s, log) => [openWindow(log), rehearse(s)]],
    ["a window for the call's agent", (s, log) => [openWindow(log, { agent: 'bot' }), rehearse(s)]],
    [
      'a policy that was replaced within the lease',
      (s, log) => {
        const leased = log.policy
        log.publish(LAX)
        Object.assign(log, { policy: leased, now: log.now + 5000 })
        s.run('crm.get_note')
      },
    ],
    [
      'a context that was reset by idleness',
      (s, log) => {
        s.run('hr.get_salary').history = EMPTY_HISTORY
        log.now += MINUTE - 1
        s.add({ type: 'reset', idle_ms: MINUTE }).run('mail.send')
      },
      { idle_reset_ms: MINUTE },
    ],
    [
      'a context that idleness alone did not reset',
      (s, log) => {
        s.run('hr.get_salary')
        log.now += 2 * MINUTE
        s.decide('mail.send').refuse()
      },
      { idle_reset_ms: MINUTE },
    ],
    [
      'a context without a call that never ran, until its caller says that it did',
      (s) => {
        const skipped = {
          status: 'skipped',
          outcome: 'SKIPPED',
          source: 'caller',
          refusal: { by: 'caller', code: 'x' },
        }
        const { history, decision } = s.decide('hr.get_salary').release().end(skipped)
        s.history = EMPTY_HISTORY
        s.run('mail.send').amend('EXECUTED', { action: decision.action })
        s.history = afterRelease(history, 'mail.send', s.decision.classification)
        s.decide('mail.send').refuse()
      },
    ],
    ['an approval that a later session used', (s, log) => borrow(log, approvedAndPassedOn(s))],
    [
      'an outcome and an amendment after the close',
      (s) => s.decide('crm.get_note').release().add({ type: 'close', cause: 'caller' }).end().amend('FAILED'),
    ],
    [
      'answers that come as new actions',
      (s) => {
        const approval = s.decide('pay.refund').hold().answer().decision.action
        resolve(s, approval)
          .refuse({ action: approval, status: 'skipped', outcome: 'SKIPPED' })
          .release({ approval })
          .end()
      },
    ],
  ]

  it.each(TRUTHS)('passes with %s', async (_, script, open) => {
    expect((await reportOn(script, open)).faults).toEqual([])
  })

  it.each([
    ['engine', (s: ScriptedChain) => s.run('crm.get_note', { engine: 99 })],
    ['kind of record', (s: ScriptedChain) => s.add({ type: 'novel' })],
  ])('of a later release is not called unsound for a new %s', async (_, script) => {
    expect(await reportOn(script)).toMatchObject({ ok: false, result: 'unsupported' })
  })
})

it.each<[string, Script]>([
  [
    'body.classification',
    (s) => s.decide('crm.get_note', { classification: {} as any }).add({ ...RELEASE, action: s.decision.action }),
  ],
  ['body.data', (_, log) => log.event('config.written', { policy: { toString: 1 } })],
])('a malformed %s is a fault, not a crash', async (field, script) => {
  expect((await reportOn(script)).faults[0]).toMatchObject({ field })
})

describe('findings', () => {
  const caller = { mode: 'caller' as const }
  const heron = { ...caller, door: 'heron' as const }
  const silence = { status: 'unknown', outcome: 'ABANDONED', source: 'silence' }
  const CASES: [string, string[], Script][] = [
    [
      'a caller that never reports',
      ['missing_execution', 'outcome_unknown'],
      (s) => s.decide('crm.get_note', caller).release().end(silence),
    ],
    [
      'a caller that reports late',
      [],
      (s) => s.decide('crm.get_note', caller).release().end(silence).amend('EXECUTED'),
    ],
    ['an upstream that never answers', ['outcome_unknown'], (s) => s.decide('crm.get_note').release().end(silence)],
    ['a refusal on the API', [], (s) => s.decide('db.drop', caller).refuse()],
    ["a refusal with no statement on Heron's door", ['missing_execution'], (s) => s.decide('db.drop', heron).refuse()],
    ['a refusal that was obeyed', [], (s) => s.decide('db.drop', heron).refuse().amend('BLOCKED')],
    [
      'a refusal that was not',
      ['executed_against_verdict'],
      (s) => s.decide('db.drop', heron).refuse().amend('EXECUTED'),
    ],
    [
      'a bad signature',
      ['invalid_caller_signature'],
      (s) => s.decide('crm.get_note', heron).release().end({ source: 'caller', signature_valid: false }),
    ],
    [
      'a foreign prev_hash',
      ['prev_hash_never_issued'],
      (s) => s.run('crm.get_note', { claimed_prev_hash: hashText('') }),
    ],
    [
      'a prev_hash that is old but was issued',
      [],
      (s) => {
        const claimed_prev_hash = s.head.hash!
        s.run('crm.get_note', { claimed_prev_hash }).run('crm.get_note', { claimed_prev_hash: s.head.hash! })
        s.run('crm.get_note', { claimed_prev_hash })
      },
    ],
  ]

  it.each(CASES)('for %s are %j', async (_, codes, script) => {
    const report = await reportOn(script)
    expect(report.faults).toEqual([])
    expect(report.findings.map(({ code }) => code)).toEqual(codes)
  })
})

it('counts a call once, however often its caller reports on it', async () => {
  const unsigned = { signature_valid: false }
  const { findings, counts } = await reportOn((s) => {
    s.decide('db.drop').refuse().amend('FAILED', unsigned).amend('EXECUTED', unsigned)
    s.decide('db.drop').refuse({ outcome: 'NOT_ATTEMPTED', source: 'caller' }).amend('NOT_ATTEMPTED')
  })
  expect(findings.map(({ count }) => count)).toEqual([1, 1])
  expect(counts?.not_attempted).toBe(1)
})

it('counts what the records show', async () => {
  const { log, second } = ordinaryLog()
  openWindow(log)
  openWindow(log, { id: 'b', kind: 'break_glass' })
  rehearse(second)
    .decide('db.drop', {}, { window: { kind: 'break_glass', id: 'b' } })
    .release()
  const third = log.session({ stated: ['task', 'grant'] })
  for (const plan of 'aab') third.decide('crm.get_note', { instructions_hash: hashText(plan) }).release()
  third.end({ status: 'skipped', outcome: 'NOT_ATTEMPTED', source: 'caller' })
  log.written[1]!.record.detail = null

  const { faults, counts } = await verifyBundle(await log.bundle({ details: true }), { keys: KEYS })
  expect(faults).toEqual([])
  expect(counts).toMatchObject({
    records: log.written.length,
    sessions: { opened: 3, with_task: 2, with_grant: 1 },
    actions: 8,
    verdicts: { ALLOW: 4, DENY: 3, STEP_UP: 1 },
    statuses: { executed: 3, denied: 1, skipped: 1, open: 3 },
    verdicts_by_source: { ALLOW: { operation: { catalogued: 1, derived: 3 } } },
    catalogue: { described: 1, empty: 3, unlisted: 4 },
    instructions: { stated: 3, changes: 1 },
    approvals: { approved: 2, declined: 0, bound_to_text: 1 },
    rehearsals: 1,
    break_glass: 1,
    not_attempted: 1,
    details: { checked: log.written.length - 1, erased: 1 },
  })
})
