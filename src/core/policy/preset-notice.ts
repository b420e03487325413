import type { Fault } from '../errors.ts'
import { templateRef } from './expand.ts'
import { type Engine, NEWEST_ENGINE } from './vocabulary.ts'

/** Tells a tenant whose policy is of an older engine that a newer preset exists. */
export function presetNotice(engine: Engine, extended = 'default'): Fault[] {
  if (engine >= NEWEST_ENGINE) return []
  const [name] = extended.split('@')
  const message = templateRef(extended)
    ? `names a template that gives this tenant version ${engine} of its preset. A newer one exists: a template that extends default@${NEWEST_ENGINE} or strict@${NEWEST_ENGINE} has it`
    : `gives this tenant ${name}@${engine}. A newer preset exists: to take it, write extends: ${name}@${NEWEST_ENGINE}`
  return [{ path: 'policy.extends', message }]
}
