import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { isApproved, quorumOf } from '../../src/gate/action/votes.ts'

const PEOPLE = ['ann', 'bob', 'cat', 'dan', 'eve']
const GROUPS = Array.from({ length: 2 ** PEOPLE.length }, (_, bits) => PEOPLE.filter((_, at) => bits & (1 << at)))

const requirement = fc
  .tuple(fc.option(fc.subarray(PEOPLE, { minLength: 1 }), { nil: undefined }), fc.integer({ min: 1, max: 3 }))
  .map(([approvers, quorum]) => ({
    approvers,
    quorum: Math.min(quorum, approvers?.length ?? 3),
    allowPrincipal: false,
  }))

test('the quorum is the smallest group that can approve under two rules, and never larger under more', () => {
  const holds = fc.property(fc.array(requirement, { minLength: 1, maxLength: 4 }), (requirements) => {
    const terms = { requirements, expiresMs: 1 }
    const votesOf = (group: string[]) => group.map((approver) => ({ decision: 'approve' as const, approver, at: 0 }))
    const enough = GROUPS.filter((group) => isApproved(terms, votesOf(group), []))
    const fewest = Math.min(...enough.map(({ length }) => length))
    if (requirements.length <= 2) expect(quorumOf(terms)).toBe(fewest)
    else expect(quorumOf(terms)).toBeLessThanOrEqual(fewest)
  })
  fc.assert(holds, { seed: 1, numRuns: 300 })
})
