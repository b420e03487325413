// Masks what a tool gave back, as the tenant's `redact` section says, before it is stored or shown.
import { maskSensitive } from '../../core/sensitive/index.ts'
import type { SensitiveKind } from '../../core/sensitive/kinds.ts'
import { kindsToMask } from '../../core/sensitive/redaction.ts'
import type { Action } from '../action/action.ts'
import type { Output } from '../action/events.ts'
import type { Tenant } from '../tenant.ts'

export function masksOf({ config }: Tenant, { tool, calledAs }: Action): SensitiveKind[] | undefined {
  const kinds = kindsToMask(config.redact, tool, calledAs)
  return kinds.length > 0 ? kinds : undefined
}

/** The same output where there is nothing to mask. */
export function maskOutput(tenant: Tenant, action: Action, output: Output): Output {
  const kinds = output.payload && masksOf(tenant, action)
  if (!kinds) return output
  const { value, counts } = maskSensitive(output.payload, kinds)
  return value === output.payload ? output : { ...output, payload: { ...value, redacted: counts } }
}
