// Runs a tenant file's tests, each in a session of its own. The command line and the gateway both do.
import type { PolicyTest } from '../config/tests.ts'
import { EgretError, type Fault, formatPath } from '../errors.ts'
import type { Verdict } from '../policy/vocabulary.ts'
import { verdictOf } from '../policy/written.ts'
import type { Rehearsal, Rehearsed } from './rehearsal.ts'

export interface TestResult {
  name: string
  passed: boolean
  /** Both are absent where the call could not be decided. */
  verdict?: Verdict
  rule?: string
  fault?: Fault
}

function rehearse(rehearsal: Rehearsal, test: PolicyTest): Rehearsed {
  const given = { agent: test.agent ?? 'agent', labels: test.labels }
  rehearsal.restart()
  if (test.request !== undefined) rehearsal.hear(test.request)
  for (const { tool, args = {}, result } of test.earlier ?? []) rehearsal.ran({ tool, args }, result, given)
  return rehearsal.decide({ tool: test.tool, args: test.args ?? {} }, { ...given, signals: test.signals })
}

function runTest(rehearsal: Rehearsal, test: PolicyTest, at: number): TestResult {
  const name = test.name ?? test.tool
  const failure = (cause: string): TestResult => ({
    name,
    passed: false,
    fault: { path: formatPath(['tests', at]), message: `(${name}) ${cause}` },
  })
  try {
    const { verdict, rule, reason } = rehearse(rehearsal, test)
    if (verdict === verdictOf<Verdict>(test.expect) && rule === (test.rule ?? rule)) {
      return { name, passed: true, verdict, rule }
    }
    const expected = `${test.expect.toLowerCase()}${test.rule ? ` by rule ${test.rule}` : ''}`
    return {
      ...failure(`expects ${expected}, and gets ${verdict.toLowerCase()} by rule ${rule}: ${reason}`),
      verdict,
      rule,
    }
  } catch (error) {
    if (error instanceof EgretError) return failure(`cannot be decided: ${error.message}`)
    throw error
  }
}

export function runTests(rehearsal: Rehearsal, tests: readonly PolicyTest[] = []): TestResult[] {
  return tests.map((test, at) => runTest(rehearsal, test, at))
}

export function testFaults(results: readonly TestResult[]): Fault[] {
  return results.flatMap(({ fault }) => fault ?? [])
}
