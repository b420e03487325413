// What a caller is told beside a verdict. None of it is evidence, so the wording may change.
import { CAUSES } from '../commands/causes.ts'
import { durationMs, MINUTE } from '../duration.ts'
import type { JsonObject } from '../json/value.ts'
import { money } from '../money.ts'
import type { Catalogue } from './catalogue.ts'
import type { CompiledPolicy } from './compile.ts'
import { candidates, type Decision } from './decide.ts'
import type { Earlier, Rule, Transform } from './document.ts'
import type { DecisionInputs } from './inputs.ts'
import { matchesPattern } from './patterns.ts'
import { DIMENSION_NAMES, ORIGIN_KEYS, type Verdict } from './vocabulary.ts'

export interface ApprovalRequirement {
  /** Where absent, any approver. */
  approvers?: string[]
  quorum: number
  allowPrincipal: boolean
}

/** Every requirement must be met before the time is up. */
export interface ApprovalTerms {
  requirements: ApprovalRequirement[]
  expiresMs: number
  /** Where several rules hold the call. */
  reasons?: { rule: string; reason: string }[]
}

export const DEFAULT_APPROVAL: ApprovalTerms = {
  requirements: [{ quorum: 1, allowPrincipal: false }],
  expiresMs: 30 * MINUTE,
}

/** The context that a DEFER verdict waits for. */
export interface Pending {
  prior_operation?: string[]
  prior_read_of_data_class?: boolean
}

export interface Advice {
  reason: string
  transform?: Transform
  pending?: Pending
  /** The `set` of each MODIFY rule that matched, for `narrow`. */
  set?: JsonObject[]
  /** The kinds that those rules mask in the arguments. */
  redact?: Rule['redact']
  approval?: ApprovalTerms
}

export function advise(policy: CompiledPolicy, decision: Decision, inputs: DecisionInputs): Advice {
  const { verdict } = decision
  const rule = policy.rules.get(decision.rule)
  const agreeing = decision.matched.flatMap((id) => policy.rules.get(id) ?? []).filter((one) => one.verdict === verdict)
  const isLifted = decision.effect === 'advisory' && verdict !== 'ALLOW'
  const reason = (isLifted ? LIFTED : '') + reasonFor(rule, decision, inputs)
  if (verdict === 'STEP_UP') {
    if (agreeing.length < 2) return { reason, approval: termsOf(agreeing) }
    const reasons = agreeing.map((one) => ({ rule: one.id, reason: reasonFor(one, decision, inputs) }))
    return { reason, approval: { ...termsOf(agreeing), reasons } }
  }
  if (verdict === 'DEFER') return { reason, pending: pendingOf(agreeing) }
  if (verdict !== 'MODIFY') return { reason }
  const set = agreeing.flatMap((one) => (one.set ? [one.set] : []))
  const redact = [...new Set(agreeing.flatMap((one) => one.redact ?? []))]
  return {
    reason,
    transform: transformOf(rule, reason),
    ...(set.length > 0 && { set }),
    ...(redact.length > 0 && { redact }),
  }
}

function termsOf(rules: Rule[]): ApprovalTerms {
  // A preset's rule says only that somebody must look, so it adds nothing to a rule that says who.
  const written = rules.filter(({ layer }) => layer !== 'preset')
  if (written.length === 0) return DEFAULT_APPROVAL
  const requirements = written.map(({ approval: { approvers, quorum = 1, allow_principal = false } = {} }) => ({
    ...(approvers && { approvers: [...new Set(approvers)].sort() }),
    quorum,
    allowPrincipal: allow_principal,
  }))
  const expiries = written.map(({ approval }) =>
    approval?.expires ? durationMs(approval.expires) : DEFAULT_APPROVAL.expiresMs,
  )
  return {
    requirements: [...new Map(requirements.map((one) => [JSON.stringify(one), one])).values()],
    expiresMs: Math.min(...expiries),
  }
}

function pendingOf(rules: Rule[]): Pending {
  const operations = [...new Set(rules.flatMap(({ match }) => match.not_after?.operation ?? []))]
  return {
    ...(operations.length > 0 && { prior_operation: operations }),
    ...(rules.some(({ match }) => match.not_after?.data_class) && { prior_read_of_data_class: true }),
  }
}

function isAboutSize({ match }: Rule): boolean {
  return match.magnitude?.includes('bulk') || match.count_over !== undefined || match.amount_over !== undefined
}

function isAboutOutside({ match: { destination } }: Rule): boolean {
  return (
    destination?.some((value) => value === 'external' || value === 'third_party') === true &&
    !destination.includes('internal')
  )
}

function transformOf(rule: Rule | undefined, note: string): Transform {
  return {
    note,
    ...(rule && isAboutOutside(rule) && { narrow_destination_to: 'internal' }),
    ...(rule && isAboutSize(rule) && { reduce_magnitude_to: 'single' }),
    ...rule?.transform,
  }
}

function reasonFor(rule: Rule | undefined, decision: Decision, inputs: DecisionInputs): string {
  if (!rule) {
    const help = decision.verdict === 'DENY' ? 'an admin would have to add one' : 'a person must approve it'
    return `No rule covers ${inputs.tool}, so ${help}.`
  }
  if (inputs.when?.error?.includes(rule.id)) {
    return `The condition of rule ${rule.id} could not be evaluated on these arguments, so the call is denied; check that none is missing or of the wrong type.`
  }
  if (rule.reason && rule.layer !== 'preset') return rule.reason
  const cause = presetCause(rule, inputs) ?? `Rule ${rule.id} applies ${conditionsOf(rule, decision, inputs)}`
  return `${cause}, so ${CONSEQUENCES[rule.verdict](rule)}.`
}

const SENSITIVE_WORDS = {
  secret: 'a secret',
  card: 'a card number',
  iban: 'an IBAN',
  national_id: 'a national id number',
  email: 'an email address',
  phone: 'a phone number',
}

function sensitiveIn({ match }: Rule, { contains = [] }: DecisionInputs): string {
  return contains.flatMap((kind) => (match.contains?.includes(kind) ? SENSITIVE_WORDS[kind] : [])).join(' and ')
}

/** A preset's reason, made particular where the inputs say more. */
function presetCause(rule: Rule, inputs: DecisionInputs): string | undefined {
  const { match, reason } = rule
  if (reason === undefined) return undefined
  if (inputs.origin_assumed && ORIGIN_KEYS.some((key) => match[key]?.includes('prose') && inputs[key] === 'prose')) {
    return 'This call or its session has more addresses than can be tracked, and where one of them came from is not known'
  }
  if (match.contains) return `It would take ${sensitiveIn(rule, inputs)} outside the perimeter`
  const kinds = match.danger ?? (match.operation?.join() === 'delete' && match.unless ? ['destroy'] : [])
  const cause = inputs.causes?.find((one) => kinds.includes(CAUSES[one].kind))
  return cause ? `It ${CAUSES[cause].words}, and the user did not ask for that` : reason
}

function inWords({ operation, data_class, tool }: Earlier): string {
  const parts = [
    operation && `${/^[eu]/.test(operation.join()) ? 'an' : 'a'} ${operation.join(' or ')} call`,
    data_class && `a call on ${data_class.join(' or ')} data`,
    tool && `a call to ${tool.join(' or ')}`,
  ]
  return parts.filter(Boolean).join(' and ')
}

function conditionsOf(rule: Rule, { classification }: Decision, inputs: DecisionInputs): string {
  const { match, when } = rule
  const label = (key: string): string => key.replace('_', ' ')
  const conditions = [
    ...DIMENSION_NAMES.map((name) => match[name] && `its ${label(name)} is ${classification[name].value}`),
    ...ORIGIN_KEYS.map((key) => match[key] && `its ${label(key)} is ${inputs[key]}`),
    match.danger && `its danger is ${match.danger.filter((kind) => inputs.dangers?.includes(kind)).join(' and ')}`,
    match.contains && `its arguments hold ${sensitiveIn(rule, inputs)}`,
    match.finding && `it has the finding ${match.finding.join(' or ')}`,
    match.unless && `it lacks the finding ${match.unless.join(' or ')}`,
    match.agent && `the agent is ${inputs.agent}`,
    match.currency && inputs.currency && `its currency is ${inputs.currency}`,
    match.amount_over !== undefined &&
      (inputs.amount_unreadable
        ? 'its amount cannot be read'
        : `its amount is over ${money(match.amount_over, inputs.currency)}`),
    match.count_over !== undefined && `it has more than ${match.count_over} recipients or records`,
    match.after && `it follows ${inWords(match.after)}`,
    match.not_after && 'an earlier step is missing',
    when && "its arguments meet the rule's condition",
  ].filter(Boolean)
  return `to ${inputs.tool}${conditions.length > 0 ? ` because ${conditions.join(' and ')}` : ''}`
}

function remedyOf(rule: Rule): string | undefined {
  if (rule.redact) return `mask each ${rule.redact.join(' and ').replaceAll('_', ' ')} in it`
  if (rule.match.not_after) return `first make ${inWords(rule.match.not_after)}`
  if (isAboutSize(rule)) return 'ask for less'
  return isAboutOutside(rule) ? 'keep it inside the perimeter' : undefined
}

/** Without it, a call that ran would tell its agent that it had been refused. */
const LIFTED = 'A window is open, so the policy did not stop this call. Otherwise: '

const CONSEQUENCES: Record<Verdict, (rule: Rule) => string> = {
  ALLOW: () => 'it is allowed',
  STEP_UP: () => 'a person must approve it',
  MODIFY: (rule) =>
    rule.set
      ? `it must be narrowed by changing ${Object.keys(rule.set).join(' and ')}`
      : `it must be narrowed: ${rule.transform?.note?.replace(/\.$/, '') ?? remedyOf(rule) ?? 'make a more limited call'}`,
  DEFER: (rule) => `it must wait: ${remedyOf(rule) ?? 'gather more context'}, then call again`,
  DENY: (rule) => `it is denied; ${remedyOf(rule) ?? 'do not repeat it, and tell the user'}`,
}

/** Whether every call by this agent to this tool is denied, whatever its arguments and its session. */
export function alwaysDenies(policy: CompiledPolicy, catalogue: Catalogue, tool: string, agent: string): boolean {
  const rules = candidates(policy, catalogue, tool, agent).filter(
    ({ match }) => !match.agent || match.agent.some((pattern) => matchesPattern(pattern, agent)),
  )
  if (policy.document.otherwise === 'DENY' && rules.every(({ verdict }) => verdict === 'DENY')) return true
  const overridable = new Set(rules.flatMap(({ overrides = [] }) => overrides))
  return rules.some(
    ({ id, match, when, verdict }) =>
      verdict === 'DENY' &&
      when === undefined &&
      !overridable.has(id) &&
      Object.keys(match).every((key) => key === 'tool' || key === 'agent'),
  )
}
