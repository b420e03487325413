// A template's locked rules would lock nothing if the tenant's admin could extend something else.

import { EgretError } from '../core/errors.ts'
import { templateRef } from '../core/policy/expand.ts'
import type { Author } from './caller.ts'
import type { Change } from './tenant-store.ts'

/** What a tenant file's policy extends. */
export interface Extension {
  extends?: string
  inheritsLockedRules?: boolean
}

/** The operator's file sets or ends the requirement. Anyone else's must meet it, or this throws. */
export function templateBinding(
  { role }: Author,
  required: string | undefined,
  extension: Extension,
): Pick<Change, 'state' | 'events'> {
  if (role !== 'operator') {
    checkMeets(required, extension.extends)
    return {}
  }
  const template = extension.inheritsLockedRules ? extension.extends : undefined
  if (template === required) return {}
  const event = template === undefined ? 'template.released' : 'template.required'
  return { state: { requiredTemplate: template }, events: [{ event, data: { template: template ?? required ?? '' } }] }
}

function checkMeets(required: string | undefined, given: string | undefined): void {
  const [least, extended] = [templateRef(required), templateRef(given)]
  if (least === null || (extended?.name === least.name && extended.version >= least.version)) return
  const message = `policy.extends must be ${required} or a later version of it. Only the operator can change that.`
  throw new EgretError('permission', 'template_required', message, { param: 'policy.extends' })
}
