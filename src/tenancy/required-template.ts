// A template's locks would lock nothing if the tenant's admin could extend something else, or set what they read.

import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import { templateRef } from '../core/policy/expand.ts'
import type { Locks } from '../core/template/inherit.ts'
import type { Author } from './caller.ts'
import type { Secrets } from './secrets.ts'
import type { Change, TemplateState } from './tenant-store.ts'

/** What a tenant file extends. */
export interface Extension {
  extends?: string
  locks?: Locks
  /** The values that the file itself gives. */
  values?: Record<string, unknown>
  /** A rollout changes only `extends`, so the operator does not vouch for the rest of the file. */
  move?: { from: string; to: string; back?: boolean }
}

/** The operator's file sets or ends the requirement. Anyone else's must meet it, or this throws. */
export function templateBinding(
  { role }: Author,
  before: TemplateState,
  extension: Extension,
  secrets: Secrets,
): Pick<Change, 'state' | 'events'> {
  const { locks, move, values = {} } = extension
  const isOperator = role === 'operator'
  const vouches = isOperator && !move
  const required = isOperator ? locks && extension.extends : before.requiredTemplate
  const hashes = Object.entries(values).map(([name, value]): [string, Digest] => [name, hashCanonical(value)])
  if (!isOperator) checkMeets(required, extension.extends)
  if (!vouches && required) checkLockedValues(before, new Map(hashes), extension)
  if (required) checkLockedSecrets(before, secrets, extension)

  const after = {
    requiredTemplate: required,
    operatorValues: !vouches ? before.operatorValues : hashes.length > 0 ? Object.fromEntries(hashes) : undefined,
    lockedSecrets: required && locks?.secrets.length ? locks.secrets : undefined,
  }
  const same = (name: keyof typeof after): boolean => JSON.stringify(after[name]) === JSON.stringify(before[name])
  if (same('requiredTemplate')) return same('operatorValues') && same('lockedSecrets') ? {} : { state: after }
  const event = required === undefined ? 'template.released' : 'template.required'
  return { state: after, events: [{ event, data: { template: required ?? before.requiredTemplate ?? '' } }] }
}

function checkMeets(required: string | undefined, given: string | undefined): void {
  const [least, extended] = [templateRef(required), templateRef(given)]
  if (least === null || (extended?.name === least.name && extended.version >= least.version)) return
  const message = `policy.extends must be ${required} or a later version of it. Only the operator can change that.`
  throw new EgretError('permission', 'template_required', message, { param: 'policy.extends' })
}

function checkLockedValues(before: TemplateState, given: Map<string, Digest>, extension: Extension): void {
  const vouched = new Map(Object.entries(before.operatorValues ?? {}))
  const name = extension.locks?.values.find((one) => given.get(one) !== vouched.get(one))
  if (name === undefined) return
  const remedy = extension.move
    ? "the tenant's admin set it. To move this tenant, apply a file that extends that version"
    : 'only the operator can change it'
  const message = `values.${name} is locked by ${extension.extends}, and ${remedy}.`
  throw new EgretError('permission', 'value_locked', message, { param: `values.${name}` })
}

/** An admin who chose a secret before it was locked could still forge the webhook's events, or have chosen its URL. */
function checkLockedSecrets(before: TemplateState, { secrets }: Secrets, extension: Extension): void {
  const added = extension.locks?.secrets.filter((name) => !before.lockedSecrets?.includes(name))
  const chosen = secrets.find(({ name, by_operator }) => !by_operator && added?.includes(name))
  if (chosen === undefined) return
  const message = `A webhook that ${extension.extends} locks uses the secret "${chosen.name}", which the operator did not set. The operator must set it, or delete it, first.`
  throw new EgretError('permission', 'secret_locked', message, { param: 'policy.extends' })
}

export function checkSecretIsOpen({ role }: Author, state: TemplateState, name: string): void {
  if (role === 'operator' || !state.lockedSecrets?.includes(name)) return
  const message = `A webhook that ${state.requiredTemplate} locks uses this secret, so only the operator can change it.`
  throw new EgretError('permission', 'secret_locked', message, { param: 'name' })
}
