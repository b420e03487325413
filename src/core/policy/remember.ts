// Which holds a remembered approval may lift. The gate and the verifier both go by this.
import type { CompiledPolicy } from './compile.ts'
import type { Decision } from './decide.ts'
import { OTHERWISE } from './document.ts'

/** The ids of the rules that hold a call. Null where one is locked or asks for more than one person. */
export function rememberableRules(policy: CompiledPolicy, { rule, matched }: Decision): string[] | null {
  if (rule === OTHERWISE) return [OTHERWISE]
  const holding = matched.flatMap((id) => policy.rules.get(id) ?? []).filter(({ verdict }) => verdict === 'STEP_UP')
  const isGuarded = holding.some(({ locked, approval }) => locked || (approval?.quorum ?? 1) > 1)
  return isGuarded || holding.length === 0 ? null : holding.map(({ id }) => id)
}
