// What a call would take from each budget that covers it.
import type { Budget, BudgetWindow } from '../core/config/budgets.ts'
import { DAY, HOUR, MINUTE } from '../core/duration.ts'
import type { DecisionInputs } from '../core/policy/inputs.ts'
import { matchesPattern } from '../core/policy/patterns.ts'
import type { Classification } from '../core/policy/vocabulary.ts'
import { principalKey } from './locator.ts'
import type { SessionInfo } from './session/info.ts'
import type { Tenant } from './tenant.ts'

export interface Charge {
  budget: string
  /** Whose share of the budget: `tenant`, or `agent:`, `principal:` or `session:` and a name or pseudonym. */
  holder: string
  /** `calls`, or a currency. */
  unit: string
  quantity: number
  limit: number
  window?: BudgetWindow
}

export interface Shortfall {
  budget: string
  resetsAt?: number
}

/** ISO 4217's code for no currency. */
const NO_CURRENCY = 'XXX'
const FIXED_WINDOWS = { minute: MINUTE, hour: HOUR, day: DAY }

export function chargesFor(
  tenant: Tenant,
  session: SessionInfo,
  inputs: DecisionInputs,
  classification: Classification,
): Charge[] {
  return tenant.config.budgets.flatMap((budget) => {
    const cost = covers(tenant, budget, inputs, classification) ? costOf(budget, inputs) : undefined
    return cost
      ? [{ budget: budget.id, holder: holderOf(tenant, budget, session), window: budget.window, ...cost }]
      : []
  })
}

/** The end of the UTC window that holds `at`. */
export function windowEnd(window: BudgetWindow, at: number): number {
  if (window !== 'month') return (Math.floor(at / FIXED_WINDOWS[window]) + 1) * FIXED_WINDOWS[window]
  const date = new Date(at)
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1)
}

/** As in a rule, a catalogue alias also answers to its entry's name. */
function covers(
  { catalogue }: Tenant,
  { match }: Budget,
  inputs: DecisionInputs,
  classification: Classification,
): boolean {
  const { tool, agent } = inputs
  const named = (patterns: string[] | undefined, ...names: string[]): boolean =>
    patterns?.some((pattern) => names.some((name) => matchesPattern(pattern, name))) ?? true
  const classified = (['operation', 'data_class', 'destination'] as const).every(
    (dimension) => (match[dimension] as string[] | undefined)?.includes(classification[dimension].value) ?? true,
  )
  return classified && named(match.tool, tool, catalogue.lookup(tool)?.name ?? tool) && named(match.agent, agent)
}

function costOf(budget: Budget, inputs: DecisionInputs): Pick<Charge, 'unit' | 'quantity' | 'limit'> | undefined {
  if (budget.amount === undefined) return { unit: 'calls', quantity: 1, limit: budget.calls ?? 0 }
  const unit = (budget.currency ?? inputs.currency ?? NO_CURRENCY).toUpperCase()
  // An amount that is present and unreadable is over any limit.
  if (inputs.amount_unreadable) return { unit, quantity: budget.amount + 1, limit: budget.amount }
  const { amount } = inputs.signals
  if (amount === undefined || (inputs.currency?.toUpperCase() ?? unit) !== unit) return undefined
  return { unit, quantity: Math.ceil(Math.abs(amount)), limit: budget.amount }
}

/** Calls for no principal share one allowance, so that naming none is no way around it. */
function holderOf(tenant: Tenant, { per }: Budget, { agent, chain, personal }: SessionInfo): string {
  if (per === 'principal') return `principal:${personal?.principal ? principalKey(tenant, personal.principal.ref) : ''}`
  return { session: `session:${chain}`, agent: `agent:${agent}`, tenant: 'tenant' }[per]
}
