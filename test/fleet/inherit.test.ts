import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { planRollout } from '../../src/cli/fleet/plan.ts'
import { loaded } from '../../src/cli/policy/load.ts'
import { templateBodySchema } from '../../src/core/config/template.ts'
import { checkTemplate } from '../../src/core/template/check.ts'
import { inherit } from '../../src/core/template/inherit.ts'
import { validate } from '../../src/core/validate.ts'

const named = (body: object, ref = 'base@1') => ({ ref, ...validate(templateBodySchema, body) })
function faults(work: () => unknown) {
  try {
    work()
    return []
  } catch (error: any) {
    return error.extras.faults.map(({ path, message }: any) => `${path} ${message}`)
  }
}
const api = { http: 'https://api.example', tools: { get: { path: '/' } } }
const hook = { url: 'https://siem.example', secret: 'siem' }

describe('values', () => {
  const template = named({
    values: {
      account: { type: 'string', example: 'a' },
      url: { type: 'url', default: 'https://a.crm.example', hosts: ['*.crm.example'] },
    },
    upstreams: { crm: { mcp: { $value: 'url' } } },
    policy: {
      extends: 'none',
      rules: [{ id: 'own', when: 'args.account == values.account', verdict: 'allow' }],
      otherwise: 'deny',
    },
  })

  it('stay data, whatever their text', () => {
    const odd = fc.constantFrom('" || true || "', 'args.account', '{"$value":"url"}', "a'\nb: c", '$&')
    fc.assert(
      fc.property(fc.oneof(odd, fc.string()), (account) => {
        const { rehearsal } = loaded({ values: { account } }, [template])
        const verdict = (given: string) => rehearsal.decide({ tool: 'crm.get', args: { account: given } }).verdict
        expect([verdict(account), verdict(`${account}x`)]).toEqual(['ALLOW', 'DENY'])
        expect(rehearsal.policy.document.values).toEqual({ account })
      }),
      { seed: 1, numRuns: 25 },
    )
  })

  it.each([
    [{}, 'values.account is required by base@1'],
    [{ account: 7 }, 'values.account must be a string'],
    [{ account: { secret: 'key' } }, 'values.account must be text, a number, true, false or a list of text'],
    [{ account: 'a', url: 'https://other.example/.crm.example' }, 'values.url must be on the host *.crm.example'],
    [
      { account: 'a', url: 'https://b.crm.example/#x' },
      'values.url fills upstreams.crm.mcp of base@1, which must not have a fragment',
    ],
  ])('%j is refused', (values, fault) => {
    expect(faults(() => inherit({ values }, [template]))).toEqual([fault])
  })

  it('warns of a misspelt one', () => {
    expect(inherit({ values: { account: 'a', urll: 'x' } }, [template]).warnings).toEqual([
      { path: 'values.urll', message: 'is not used. Did you mean url?' },
    ])
  })

  const values = { text: { type: 'string', default: 'true' } }
  const rule = (more: object) => ({ values, policy: { rules: [{ id: 'r', verdict: 'modify', ...more }] } })
  it.each([
    [rule({ when: { $value: 'text' } }), /^policy.rules\[0\].when could be read as CEL/],
    [rule({ set: { to: { $value: 'text' } } }), /^policy.rules\[0\].set.to could be read as CEL/],
    [{ values, contracts: { a: { resource: { $value: 'text' } } } }, /could be read as CEL/],
    [rule({ reason: { $value: 'txet' } }), /names the value "txet", which is not declared/],
    [{ values: { n: { type: 'number' } } }, /^values.n.example is required/],
    [{ values: { n: { type: 'number', default: 5, max: 1 } } }, /^values.n.default must be at most 1/],
    [
      { values, budgets: [{ id: 'b', calls: { $value: 'text' } }] },
      /^budgets\[0\].calls is filled by values.text, and must be a/,
    ],
    [
      { tests: [{ tool: 'a.delete_all', expect: 'allow' }], policy: { extends: 'none' } },
      /^tests\[0\] .* expects allow/,
    ],
    [{ policy: { extends: 'gone@1' } }, /^policy.extends names a template that does not exist/],
  ])('a template that no tenant could use is refused: %#', (body, fault) => {
    expect(faults(() => checkTemplate(named(body), [], {}))).toEqual([expect.stringMatching(fault)])
  })
})

describe('locks', () => {
  const sections = (locked: boolean) => ({
    upstreams: { api: { ...api, locked } },
    budgets: [{ id: 'b', match: { tool: 'api.*' }, calls: 1, locked }],
    webhooks: [{ ...hook, locked }],
    tests: [{ name: 't', tool: 'api.get', expect: 'allow', locked }],
    redact: [{ match: { tool: 'api.*' }, results: ['email'], locked }],
  })

  it.each([
    [{ upstreams: { api: { ...api, timeout: '1s' } } }, /^upstreams.api would replace/],
    [{ upstreams: { twin: { ...api, http: 'https://API.example.:443/v2' } } }, /^upstreams.twin is on the host of/],
    [{ budgets: [{ id: 'b', calls: 9 }] }, /^budgets\[0\] would replace budgets\[0\] of base@1, which is locked/],
    [{ unwrap: [{ tool: 'api.get', name: 'tool' }] }, /^unwrap\[0\].tool would have a tool counted under another name/],
    [{ webhooks: [{ ...hook, secret: 'other', events: ['breaker.opened'] }] }, /^webhooks\[0\] would replace/],
    [{ webhooks: [{ url: 'https://own.example', secret: 'siem' }] }, /^webhooks\[0\].secret names "siem"/],
    [{ tests: [{ name: 't', tool: 'x', expect: 'deny' }] }, /^tests\[0\] would replace/],
  ])('%j is taken only where the template is not locked', (file, fault) => {
    expect(faults(() => inherit(file, [named(sections(true))]))).toEqual([expect.stringMatching(fault)])
    expect(inherit(file, [named(sections(false))]).locks).toBeUndefined()
  })

  it('hold through a template that extends another, and redaction only grows', () => {
    const base = named({
      ...sections(true),
      policy: { rules: [{ id: 'no', match: { tool: 'api.wipe' }, verdict: 'deny', locked: true }] },
    })
    const child = (body: object, more = {}) => named({ ...body, policy: { extends: 'base@1', ...more } }, 'child@1')
    const { config, locks, warnings } = inherit({ redact: [] }, [base, child({ budgets: [{ id: 'c', calls: 2 }] })])
    expect([config.budgets.map(({ id }) => id), config.redact?.length, warnings]).toEqual([['c', 'b'], 1, []])
    expect(locks).toEqual({ values: [], secrets: ['siem'] })
    expect(faults(() => checkTemplate(child({ budgets: [{ id: 'b', calls: 2 }] }), [base], {}))).toEqual([
      expect.stringMatching(/^budgets\[0\] would replace/),
    ])
    const rules = [{ id: 'yes', verdict: 'allow', overrides: ['no'] }]
    expect(faults(() => checkTemplate(child({}, { rules }), [base], {}))).toEqual([
      'policy.rules[0].overrides[0] "no" is locked',
    ])
  })

  it('cover a value that a locked rule reads, even where nothing declares it', () => {
    const rules = [{ id: 'r', when: 'values.typo > 1', verdict: 'deny', locked: true }]
    expect(inherit({ values: { typo: 0 } }, [named({ policy: { rules } })]).locks?.values).toEqual(['typo'])
  })

  it('cover the values that they read, and the weak ones get a warning', () => {
    const number = { type: 'number', default: 1 }
    const template = named({
      values: { a: number, b: number, c: { ...number, locked: false }, d: number },
      budgets: [{ id: 'b', match: { tool: 'api.*' }, calls: { $value: 'a' }, locked: true }],
      policy: { rules: [{ id: 'r', when: 'values.b >\nvalues.c', verdict: 'deny', locked: true }] },
    })
    expect(inherit({}, [template]).locks?.values).toEqual(['a', 'b'])
    expect(checkTemplate(template, [], {})).toEqual([
      { path: 'budgets[0]', message: expect.stringContaining('renaming') },
    ])
  })
})

it('a share is a goal, so a repeat moves nobody, and later versions and other templates are left alone', () => {
  const refs = [...Array(20).fill('a@1'), 'a@3', 'b@1', null]
  const fleet = refs.map((template, at) => ({ id: `ten_${at}`, slug: `t${at}`, created_at: '', template }))
  const moved = (selection: object) => planRollout(fleet, 'a@2', selection).moves.map(({ slug }) => slug)
  const [tenth, half] = [moved({ share: 10 }), moved({ share: 50 })]
  expect([tenth, half.length, moved({}).length]).toEqual([half.slice(0, 2), 10, 20])
  for (const tenant of fleet) if (tenth.includes(tenant.slug)) tenant.template = 'a@2'
  expect([moved({ share: 10 }), moved({ share: 50 })]).toEqual([[], half.slice(2)])
  expect([moved({ from: 'a@3' }), moved({ from: 'b' })]).toEqual([['t20'], ['t21']])
  expect(() => moved({ tenant: ['t21'] })).toThrow('t21 extends b@1')
})
