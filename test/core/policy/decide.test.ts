import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { alwaysDenies, DEFAULT_APPROVAL } from '../../../src/core/policy/advice.ts'
import { compilePolicy } from '../../../src/core/policy/compile.ts'
import { decide } from '../../../src/core/policy/decide.ts'
import { afterRelease, contextOf, EMPTY_HISTORY, MAX_HISTORY_TOOLS } from '../../../src/core/policy/history.ts'
import { matchesPattern } from '../../../src/core/policy/patterns.ts'
import { narrow } from '../../../src/core/reduce/reducer.ts'
import { faultsOf, session } from '../../support/rehearsal.ts'

const withRules = (rules: object[], rest: object = {}) => session({ ...rest, policy: { rules } })
const denying = (match: object, rest?: object) => withRules([{ id: 'r', match, verdict: 'deny' }], rest)

describe('matching', () => {
  test.each([
    [{ tool: 'git.push*' }, 'git.push_all', {}, true],
    [{ tool: ['git.push'] }, 'git.push_all', {}, false],
    [{ agent: 'ag*', operation: 'read' }, 'get', {}, true],
    [{ agent: 'other', tool: 'get' }, 'get', {}, false],
    [{ operation: 'read', min_source: 'catalogued' }, 'get', {}, false],
    [{ magnitude: 'single', min_source: 'declared' }, 'get', { ids: [1] }, true],
    [{ count_over: 2 }, 't', { ids: [1, 2] }, false],
    [{ count_over: 2 }, 't', { to: 'a, b, c' }, true],
    [{ amount_over: 500 }, 't', { amount: 500 }, false],
    [{ amount_over: 500 }, 't', { amount: 501 }, true],
    [{ amount_over: 500 }, 't', { amount: 'a few' }, true],
    [{ amount_over: 500 }, 't', {}, false],
    [{ currency: 'eur', amount_over: 5 }, 't', { amount: 9, currency: 'usd' }, false],
    [{ currency: 'eur', amount_over: 5 }, 't', { rows: [{ amount: '9 EUR' }, { amount: '1 USD' }] }, true],
    [{ origin: 'unseen' }, 't', { note: 'see a@far.test' }, true],
    [{ origin: 'unseen' }, 't', { note: 'three plain words' }, false],
  ])('%j on %s %j', (match, tool, args, matches) => expect(denying(match).call(tool, args).rule === 'r').toBe(matches))

  test('a pattern means what the same regular expression would', async () => {
    const word = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 })
    await fc.assert(
      fc.property(word('a', 'b', '*'), word('a', 'b'), (pattern, name) => {
        expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name))
      }),
      { seed: 1, numRuns: 2000 },
    )
  })

  test('a rule for a tool also covers its aliases', () => {
    const rules = [{ id: 'r', match: { tool: 'crm.get' }, when: 'args.all', verdict: 'deny' }]
    expect(withRules(rules, { catalogue: { 'crm.get': { aliases: ['OLD'] } } }).call('OLD', { all: true }).rule).toBe(
      'r',
    )
  })

  test("other tools' and agents' rules are never looked at", () => {
    const rules = Array.from({ length: 1000 }, (_, n) => ({
      id: `r${n}`,
      match: n % 2 ? { tool: `s${n}.*` } : { agent: `a${n}` },
      verdict: 'deny',
    }))
    const { policy } = session({ policy: { extends: 'none', rules } }).rehearsal
    expect(policy.rulesFor('s7.get', 'a4').map(({ id }) => id)).toEqual(['r7', 'r4'])
  })

  test.each([[{ data_class: 'financial' }], [['financial']], [{ tool: 'bank.*', operation: 'read' }], ['bank.*']])(
    'after %j',
    (after) => {
      const tenant = denying({ tool: 'post', after }).ran('docs.get', {}, null)
      expect(tenant.call('post').verdict).toBe('ALLOW')
      expect(tenant.ran('bank.get', {}, null).call('post').verdict).toBe('DENY')
    },
  )

  test('past the bound on tools, any may have run', () => {
    const { rehearsal, call } = denying({ after: { tool: 'vault.*' } })
    const { classification } = call('get')
    let history = EMPTY_HISTORY
    for (let n = 0; n < MAX_HISTORY_TOOLS; n++) history = afterRelease(history, `get${n}`, classification)
    expect(afterRelease(history, 'get1', classification)).toBe(history)
    expect(contextOf(rehearsal.policy, history).tools).toEqual([])
    expect(contextOf(rehearsal.policy, afterRelease(history, 'vault.get', classification)).tools).toEqual(['vault.*'])
  })
})

describe('when', () => {
  const tenant = (when: string) => withRules([{ id: 'r', match: { tool: 't' }, when, verdict: 'step_up' }])

  test.each([
    ['args.n * 100 > 250', { n: 3 }, 'STEP_UP'],
    ['args.n == 3', { n: 4, constructor: 1 }, 'ALLOW'],
    ['labels.team == "ops" && principal.labels.team == "ops"', {}, 'STEP_UP'],
    ['args.list.exists(s, s.matches("(?i)^drop"))', { list: ['DROP it'] }, 'STEP_UP'],
    ['args.s.matches("^(a+)+$")', { s: `${'a'.repeat(100)}!` }, 'ALLOW'],
    ['args.missing == 1', {}, 'DENY'],
    ['args.n', { n: 3 }, 'DENY'],
  ])('%s on %j', (when, args, verdict) =>
    expect(tenant(when).call('t', args, { labels: { team: 'ops' } }).verdict).toBe(verdict),
  )

  test('an error touches only the calls that the rule matches, and only its boolean is recorded', () => {
    expect(tenant('args.missing == 1').call('other').verdict).toBe('ALLOW')
    expect(tenant('args.s == "private"').call('t', { s: 'private' }).inputs.when).toEqual({ true: ['r'] })
  })
})

describe('precedence', () => {
  test('rule order never changes a decision', async () => {
    const match = fc.record(
      {
        tool: fc.constantFrom('mail.*', '*', 'get'),
        operation: fc.constantFrom('read', 'send'),
        count_over: fc.nat(2),
      },
      { requiredKeys: [] },
    )
    const rule = fc.record(
      {
        match,
        verdict: fc.constantFrom('allow', 'step_up', 'modify', 'defer', 'deny'),
        when: fc.constantFrom('has(args.to)', 'args.to == "a"'),
        overrides: fc.constant(['default.*']),
      },
      { requiredKeys: ['verdict'] },
    )
    const orders = fc
      .array(rule, { maxLength: 6 })
      .map((rules) => rules.map((one, n) => ({ ...one, id: `r${n}` })))
      .chain((rules) => fc.tuple(fc.constant(rules), fc.shuffledSubarray(rules, { minLength: rules.length })))
    await fc.assert(
      fc.property(
        orders,
        fc.constantFrom('mail.send', 'get'),
        fc.constantFrom({}, { to: 'a,b' }),
        ([one, other], tool, args) => {
          const { verdict, rule, matched, reason, inputs } = withRules(one).call(tool, args)
          const { rehearsal, call } = withRules(other)
          expect(call(tool, args)).toMatchObject({ verdict, rule, matched, reason })
          const { document } = rehearsal.policy
          const reversed = compilePolicy({ ...document, rules: document.rules.toReversed() })
          expect(decide(reversed, rehearsal.catalogue, inputs)).toMatchObject({ verdict, rule, matched })
        },
      ),
      { seed: 1, numRuns: 100 },
    )
  })

  test('the strictest verdict wins', () => {
    const verdicts = ['allow', 'step_up', 'modify', 'defer', 'deny']
    for (const [at, verdict] of verdicts.entries()) {
      const rules = verdicts.slice(0, at + 1).map((one) => ({ id: one, verdict: one }))
      expect(withRules(rules).call('t')).toMatchObject({ verdict: verdict.toUpperCase(), rule: verdict })
    }
  })

  test('an override cancels an inherited rule only where it matches', () => {
    const rule = { id: 'tmp', match: { tool: 'tmp.*' }, verdict: 'allow' }
    const overriding = withRules([{ ...rule, overrides: ['default.delete'] }]).ran('get', {}, null)
    expect(overriding.call('tmp.delete').rule).toBe('tmp')
    expect(overriding.call('db.delete').rule).toBe('default.delete')
    expect(withRules([rule]).ran('get', {}, null).call('tmp.delete').rule).toBe('default.delete')
  })

  test('`otherwise` takes the calls that no rule matches', () => {
    expect(session({ policy: { extends: 'none' } }).call('get')).toMatchObject({ verdict: 'DENY', rule: 'otherwise' })
    expect(session({ policy: { extends: 'none', otherwise: 'step_up' } }).call('get').approval).toEqual(
      DEFAULT_APPROVAL,
    )
    const closed = session({ policy: { otherwise: 'deny' } })
    expect([closed.call('echo').verdict, closed.call('get').verdict]).toEqual(['DENY', 'ALLOW'])
  })

  test('a window lifts all but locked rules', () => {
    const template = { rules: [{ id: 'floor', match: { tool: 'db.*' }, verdict: 'step_up', locked: true }] }
    const { rehearsal, call } = session(
      { policy: { extends: 'base@1', rules: [{ id: 'no', verdict: 'deny' }] } },
      template,
    )
    const inWindow = (tool: string) =>
      decide(rehearsal.policy, rehearsal.catalogue, { ...call(tool).inputs, window: { kind: 'shadow', id: 'w' } })
    expect(call('db.get')).toMatchObject({ verdict: 'DENY', effect: 'enforced' })
    expect(inWindow('get')).toMatchObject({ verdict: 'DENY', effect: 'advisory' })
    expect(inWindow('db.get')).toMatchObject({ verdict: 'STEP_UP', rule: 'floor', effect: 'enforced' })
  })
})

describe('advice', () => {
  test('DEFER names what is missing', () => {
    const tenant = withRules([
      {
        id: 'look',
        match: { tool: 'pay', not_after: { operation: 'read', data_class: 'financial' } },
        verdict: 'defer',
      },
    ])
    const { pending, reason } = tenant.call('pay')
    expect(pending).toEqual({ prior_operation: ['read'], prior_read_of_data_class: true })
    expect(reason).toMatch(/first make a read call and a call on financial data/)
    expect(tenant.ran('get_balance', {}, 1).call('pay').verdict).toBe('ALLOW')
  })

  test('MODIFY names the narrowing', () => {
    const { transform } = withRules([{ id: 'few', match: { count_over: 1 }, verdict: 'modify' }]).call('t', {
      ids: [1, 2],
    })
    expect(transform).toEqual({ note: expect.stringContaining('more than 1'), reduce_magnitude_to: 'single' })
  })

  test('`set` narrows the call inside its wrapping', () => {
    const set = { limit: 100, 'page.size': { cel: 'args.limit / 2' }, tag: 'args.tag + "!"' }
    const unwrap = [{ tool: 'bus', name: 'id', args: 'input' }]
    const { rehearsal, call } = withRules([{ id: 'clamp', when: 'args.limit > 100', verdict: 'modify', set }], {
      unwrap,
    })
    const narrowed = (input: unknown) => {
      const args = { id: 'db.list', input }
      return narrow(rehearsal.reducer, call('bus', args), { tool: 'bus', args })
    }
    const input = { limit: 100, tag: 'a!', page: { size: 250 } }
    expect(narrowed({ limit: 500, tag: 'a' })).toEqual({ id: 'db.list', input })
    expect(narrowed('{"limit":500,"tag":"a"}')).toEqual({ id: 'db.list', input: JSON.stringify(input) })
    expect(narrowed({ limit: 500 })).toBeNull()
    expect(narrowed({ limit: 5 })).toBeNull()
  })

  test("an approval must meet every matching rule's terms", () => {
    const { approval } = withRules([
      { id: 'a', verdict: 'step_up', approval: { quorum: 2, expires: '2h' } },
      { id: 'b', verdict: 'step_up', approval: { approvers: ['cfo'], expires: '1h', allow_principal: true } },
    ]).call('t')
    expect(approval).toEqual({
      reasons: ['a', 'b'].map((rule) => ({ rule, reason: `Rule ${rule} applies to t, so a person must approve it.` })),
      requirements: [
        { quorum: 2, allowPrincipal: false },
        { approvers: ['cfo'], quorum: 1, allowPrincipal: true },
      ],
      expiresMs: 3_600_000,
    })
  })

  test('a tool is always denied only where no argument or session could change that', () => {
    const denies = (policy: object, tool: string, agent = 'bot') => {
      const { rehearsal } = session({ policy })
      return alwaysDenies(rehearsal.policy, rehearsal.catalogue, tool, agent)
    }
    const rule = { id: 'r', match: { tool: 'db.*', agent: 'bot' }, verdict: 'deny' }
    expect([denies({ rules: [rule] }, 'db.drop'), denies({ extends: 'none' }, 'get')]).toEqual([true, true])
    expect(denies({ rules: [rule] }, 'db.drop', 'admin')).toBe(false)
    expect(denies({ rules: [{ ...rule, when: 'args.all' }] }, 'db.drop')).toBe(false)
  })
})

describe('a policy is refused', () => {
  test.each([
    [{ when: 'args.n >' }, '.when is not valid CEL'],
    [{ when: 'arg.n > 1' }, '.when is not valid CEL: Unknown variable'],
    [{ when: 'size(args)' }, '.when must give true or false'],
    [{ when: '1 > 2' }, '.when is never true'],
    [{ when: 'args.s.matches("(")' }, '.when is not valid CEL'],
    [{ when: 'args.s.matches(args.t)' }, '.when is not valid CEL: The pattern'],
    [{ match: { tool: [] } }, '.match.tool is empty'],
    [{ match: { tool: 'mail send' } }, '.match.tool must be a name'],
    [{ match: { operation: ['reed'] } }, '.match.operation[0] must be one of read'],
    [{ match: { operation: 'reed' } }, '.match.operation must be one of read'],
    [{ match: { tools: ['a'] } }, '.match.tools is not a known field'],
    [{ match: { after: ['crm.get'], not_after: ['crm.*'] } }, '.match.not_after rules out'],
    [{ match: { after: ['read', 'crm.get'] } }, '.match.after mixes'],
    [{ match: { operation: 'unknown', min_source: 'derived' } }, '.match.min_source asks for a source'],
    [{ match: { magnitude: 'none', count_over: 1 } }, '.match.magnitude is single or bulk'],
    [{ match: { origin: 'request', link_origin: 'prose' } }, '.match.link_origin is less trusted'],
    [{ set: { a: 1 } }, '.set applies only'],
    [{ verdict: 'modify', set: { a: { cel: '+' } } }, '.set.a is not valid CEL'],
    [{ verdict: 'step_up', approval: { approvers: ['a', 'a'], quorum: 2 } }, '.approval.quorum is more than'],
    [{ overrides: ['nothing'] }, '.overrides[0] "nothing" names no inherited rule'],
    [{ id: 'default.delete' }, '.id is the id of an inherited rule'],
  ])('%j', (rule, fault) => {
    expect(faultsOf({ policy: { rules: [{ id: 'r', verdict: 'deny', ...rule }] } })).toEqual([
      expect.stringContaining(`policy.rules[0]${fault}`),
    ])
  })

  test('for what it does to a template', () => {
    const template = { rules: [{ id: 'floor', verdict: 'deny', locked: true }] }
    const rules = [{ id: 'mine', verdict: 'allow', overrides: ['floor'] }]
    expect(faultsOf({ policy: { extends: 'base@1', rules, verbs: { read: ['drop'] } } }, template)).toEqual([
      expect.stringContaining('policy.verbs cannot be set'),
      'policy.rules[0].overrides[0] "floor" is locked',
    ])
    expect(faultsOf({ policy: { extends: 'base@1' } })).toEqual([expect.stringContaining('does not exist')])
  })

  test('for a repeated id or a shared alias', () => {
    const rule = { id: 'r', verdict: 'deny' }
    expect(
      faultsOf({ policy: { rules: [rule, rule] }, catalogue: { a: { aliases: ['x'] }, b: { aliases: ['x'] } } }),
    ).toEqual([
      'catalogue.b.aliases "x" is an alias of more than one tool: a, b',
      'policy.rules[1].id "r" names an earlier rule',
    ])
  })
})
