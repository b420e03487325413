// What an approval is remembered for: a rule, and the targets of the call that it held.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { Decision } from '../../core/policy/decide.ts'
import type { Rule } from '../../core/policy/document.ts'
import type { DecisionInputs } from '../../core/policy/inputs.ts'
import { rememberableRules } from '../../core/policy/remember.ts'
import { findAnchors } from '../../core/reduce/anchors.ts'
import { argumentValues } from '../../core/reduce/findings/argument-values.ts'
import type { CallAnchors } from '../../core/reduce/reducer.ts'
import { writtenAmount } from '../calls/written-amount.ts'
import { keyedId } from '../keys.ts'
import type { RuleTargets, Tenant } from '../tenant.ts'

export interface HeldCall {
  decision: Decision
  inputs: DecisionInputs
  args: JsonObject
  anchors: CallAnchors
  argsHash: Digest
  /** The tokens that the user named, or that are inside the perimeter. */
  trusted: ReadonlySet<string>
}

const MAX_TARGETS = 100

/** Undefined for a call whose approval cannot be remembered. */
export function targetsOf(tenant: Tenant, call: HeldCall): RuleTargets | undefined {
  const amount = amountKey(tenant, call)
  const objects = objectsKey(tenant, call)
  const rules = rememberableRules(tenant.policy, call.decision)?.map((id) => {
    const rule = tenant.policy.rules.get(id)
    const written = hashCanonical(rule ?? id)
    return {
      rule: id,
      targets: targetsUnder(rule, call, amount, objects).map((target) =>
        keyedId(tenant, `target|${written}|${target}`),
      ),
    }
  })
  return rules && rules.flatMap(({ targets }) => targets).length <= MAX_TARGETS ? rules : undefined
}

/** Empty for a call with no amount, and undefined where it cannot be read. */
function amountKey(tenant: Tenant, { inputs, args }: HeldCall): string | undefined {
  if (inputs.amount_unreadable) return undefined
  if (inputs.signals.amount !== undefined) return String(inputs.signals.amount)
  const readings = Object.values(writtenAmount(tenant, args)).filter((one) => one !== undefined)
  if (readings.includes('unreadable')) return undefined
  return readings.map((one) => JSON.stringify(one)).join()
}

/** The ids, paths and names that the call acts on besides its addresses. Undefined where there are too many. */
function objectsKey(tenant: Tenant, { args }: HeldCall): string | undefined {
  const { values, overflowed } = argumentValues(args, tenant.reducer.kindOf)
  return overflowed ? undefined : JSON.stringify(values.filter((value) => findAnchors(value).length === 0).sort())
}

function targetsUnder(
  rule: Rule | undefined,
  { decision, inputs, anchors, argsHash, trusted }: HeldCall,
  amount?: string,
  objects?: string,
): string[] {
  const { tool, currency, argument_op, dangers = [] } = inputs
  const { origin, target_origin, link_origin, quoted_origin, contains, finding } = rule?.match ?? {}
  const operation = decision.classification.operation.value
  const isAboutOrigin = Boolean(origin ?? target_origin ?? link_origin ?? quoted_origin)
  const named = anchors.list.filter(({ role }) => role !== 'quoted' || quoted_origin || origin)
  const tokens = new Set(named.map(({ token }) => token).filter((token) => !(isAboutOrigin && trusted.has(token))))
  // No address says what is destroyed, what leaves, what a command does or what a `when` saw.
  const isMoreThanAddresses =
    anchors.overflowed ||
    amount === undefined ||
    operation === 'delete' ||
    contains ||
    rule?.when !== undefined ||
    finding?.some((one) => one === 'new_link' || one === 'after_secrets') ||
    (!isAboutOrigin && (dangers.length > 0 || argument_op !== undefined || objects === undefined))
  if (tokens.size === 0 || isMoreThanAddresses) return [`${tool}|${argsHash}`]
  // Leave to open a host is no leave to send it data, and leave to pay one amount is no leave to pay another.
  const use = isAboutOrigin && !amount ? (operation === 'read' ? '<read>' : '<act>') : tool
  const scope = `${use}|${isAboutOrigin ? '' : objects}|${amount}|${currency ?? ''}`
  return Array.from(tokens, (token) => `${scope}|${token}`)
}
