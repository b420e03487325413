// What an approval is remembered for: a rule, and the targets of the call that it held.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { Decision } from '../../core/policy/decide.ts'
import type { Rule } from '../../core/policy/document.ts'
import type { DecisionInputs } from '../../core/policy/inputs.ts'
import { rememberableRules } from '../../core/policy/remember.ts'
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
  const rules = rememberableRules(tenant.policy, call.decision)?.map((id) => {
    const rule = tenant.policy.rules.get(id)
    const written = hashCanonical(rule ?? id)
    return {
      rule: id,
      targets: targetsUnder(rule, call, amount).map((target) => keyedId(tenant, `target|${written}|${target}`)),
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

function targetsUnder(
  rule: Rule | undefined,
  { inputs, anchors, argsHash, trusted }: HeldCall,
  amount?: string,
): string[] {
  const { tool, currency, dangers = [] } = inputs
  const { origin, target_origin, link_origin, quoted_origin, contains } = rule?.match ?? {}
  const isAboutOrigin = Boolean(origin ?? target_origin ?? link_origin ?? quoted_origin)
  const named = anchors.list.filter(({ role }) => role !== 'quoted' || quoted_origin || origin)
  const tokens = new Set(named.map(({ token }) => token).filter((token) => !(isAboutOrigin && trusted.has(token))))
  // No address says what a command destroys or which secret leaves, so such a call is remembered only as it stands.
  const isMoreThanAddresses =
    anchors.overflowed || amount === undefined || contains || (!isAboutOrigin && dangers.length > 0)
  if (tokens.size === 0 || isMoreThanAddresses) return [`${tool}|${argsHash}`]
  // Leave to pay someone one amount is no leave to pay them another.
  const scope = `${isAboutOrigin ? '' : tool}|${amount}|${currency ?? ''}`
  return Array.from(tokens, (token) => `${scope}|${token}`)
}
