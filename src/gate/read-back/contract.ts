// What a contract's `read_back` asks for: whether a call has one, the read's arguments, and what its answer means.
import { ABSENT, AFTER_READ, type ReadBackContract, readExpressionIn } from '../../core/config/read-back.ts'
import { Steps } from '../../core/cost/steps.ts'
import { durationMs } from '../../core/duration.ts'
import type { ReadBackReport } from '../../core/evidence/record.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { type CelInput, createPrograms, type Evaluate, evaluator, type Programs } from '../../core/reduce/cel.ts'
import type { ReadBackPlan } from '../action/events.ts'
import type { Call } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import type { UpstreamAnswer } from '../upstream.ts'

/** What one attempt found. */
export type Reading = Pick<ReadBackReport, 'verdict' | 'cause'>

/** The call that is being confirmed, as its CEL sees it. */
export interface Subject extends CelInput {
  more: { action: { id: string }; result: unknown }
}

const NOT_FOUND = ['http_404', 'http_410']

/** Null for a tenant with no read-back. */
const programsByContracts = new WeakMap<object, Programs | null>()

function programsOf({ config: { contracts } }: Tenant): Programs | null {
  let programs = programsByContracts.get(contracts)
  if (programs === undefined) {
    programs = Object.values(contracts).some(({ read_back }) => read_back) ? createPrograms(AFTER_READ) : null
    programsByContracts.set(contracts, programs)
  }
  return programs
}

/** A call that its sender reduced has no arguments left to compare an answer with. */
export function planReadBack(tenant: Tenant, call: Call): ReadBackPlan | undefined {
  if (!programsOf(tenant) || call.reduced) return undefined
  const { tool, args, server, provider } = tenant.reducer.unwrap(call)
  const contract = tenant.reducer.contractFor({ tool, server, provider }).read_back
  return (
    contract && { tool: contract.tool, delayMs: durationMs(contract.delay), call: { tool, args, server, provider } }
  )
}

function evaluatorOf(tenant: Tenant, subject: Subject, answer: unknown = null): Evaluate {
  const more = { ...subject.more, answer }
  return evaluator(
    programsOf(tenant) as Programs,
    { ...subject, more, values: tenant.config.values },
    new Steps([subject.args, more]),
  )
}

/** Null where an expression fails, as one does that needs a result which was lost. */
export function readArguments(tenant: Tenant, { args = {} }: ReadBackContract, subject: Subject): JsonObject | null {
  const evaluate = evaluatorOf(tenant, subject)
  const members = (object: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(object).map(([name, member]) => [name, compute(member)]))
  const compute = (value: unknown): unknown => {
    const source = readExpressionIn(value)
    if (source !== null) return evaluate(source)
    return Array.isArray(value) ? value.map(compute) : isJsonObject(value) ? members(value) : value
  }
  try {
    return members(args)
  } catch {
    return null
  }
}

export function unverifiable(cause: string): Reading {
  return { verdict: 'unverifiable', cause }
}

/** A read that fails shows nothing of the effect, unless it says that there is no such thing. */
export function readingOf(
  tenant: Tenant,
  { expect, absent_when }: ReadBackContract,
  subject: Subject,
  answer: UpstreamAnswer,
): Reading {
  if (answer.kind !== 'executed' && answer.kind !== 'failed') return unverifiable(answer.code)
  const holds = (source: string): unknown => {
    try {
      return evaluatorOf(tenant, subject, answer.result)(source)
    } catch {
      return undefined
    }
  }
  if (answer.kind === 'failed') {
    const isAbsent = NOT_FOUND.includes(answer.code) || (absent_when !== undefined && holds(absent_when) === true)
    if (!isAbsent) return unverifiable(answer.code)
    return expect === ABSENT ? { verdict: 'verified' } : { verdict: 'mismatch', cause: ABSENT }
  }
  const isMet = expect !== ABSENT && holds(expect)
  if (typeof isMet !== 'boolean') return unverifiable('expect_failed')
  return isMet ? { verdict: 'verified' } : { verdict: 'mismatch', cause: 'unexpected_answer' }
}
