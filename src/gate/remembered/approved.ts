// What an admin needs of an approved action, to make its approval standing.
import { EgretError } from '../../core/errors.ts'
import { type Action, cannotRemember, rememberableTargets } from '../action/action.ts'
import type { RuleTargets } from '../tenant.ts'

export interface ApprovedTargets {
  agent: string
  tool: string
  rules: RuleTargets
}

export function approvedTargets(action: Action, agent: string): ApprovedTargets {
  if (action.hold?.approvedAt === undefined) {
    const message = 'Only a call that a person has approved can be made standing.'
    throw new EgretError('unprocessable', 'cannot_remember', message, { param: 'action' })
  }
  const rules = rememberableTargets(action)
  if (!rules) throw cannotRemember('action')
  return { agent, tool: action.tool, rules }
}
