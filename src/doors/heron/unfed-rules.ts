// On this door a rule's `when` sees only the arguments that the client kept, and no labels.
import type { TenantConfig } from '../../core/config/tenant-file.ts'
import { type Fault, formatPath } from '../../core/errors.ts'
import { matchOf } from '../../core/policy/written.ts'
import { contractResolver } from '../../core/reduce/contracts.ts'
import { serverOf } from '../../core/reduce/unwrap.ts'

/** A string literal, which is skipped; or a variable, with the member of it that is read where one is named. */
const READS =
  /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.])(args|labels|principal)\b(?:\.\??(\w+)|\[\??["']([^"']*)["']\])?/g

/** A client's contracts are its own, so those of the tenant file stand in for them. */
export function unfedRules({ policy, contracts }: TenantConfig): Fault[] {
  const contractFor = contractResolver(contracts)
  return (policy?.rules ?? []).flatMap(({ id, when = '', match }, index) => {
    const isKept = (name: string): boolean =>
      (matchOf(match).tool ?? ['*']).every((tool) => {
        const { keep = [], anchors = {} } = contractFor({ tool, server: serverOf(tool) })
        return keep.includes(name) && !Object.hasOwn(anchors, name)
      })
    const unfed = Array.from(when.matchAll(READS)).flatMap(([, variable, dotted, quoted]) => {
      const member = dotted ?? quoted
      if (variable !== 'args') return variable ? ["the principal's labels"] : []
      return member === undefined ? ['args'] : isKept(member) ? [] : [`args.${member}`]
    })
    if (unfed.length === 0) return []
    const message =
      `of rule ${id} reads ${[...new Set(unfed)].join(', ')}, which the Heron door may not be sent: it sees only ` +
      'the arguments that a contract keeps, and denies a call whose condition fails. Other doors are not affected'
    return [{ path: formatPath(['policy', 'rules', index, 'when']), message }]
  })
}
