// Which earlier calls' results gave a call its addresses. It names calls and kinds, and never an address.
import { actionId } from '../../core/ids.ts'
import type { DecisionInputs } from '../../core/policy/inputs.ts'
import type { Verdict } from '../../core/policy/vocabulary.ts'
import type { AnchorRole, CallAnchors, MarkType } from '../../core/reduce/call-anchors.ts'
import type { Session } from '../session/session.ts'

/** Stored in a decision's detail, as `sources`. */
export interface AnchorSource {
  type: MarkType
  role: AnchorRole
  origin: 'field' | 'prose'
  tool: string
  /** Absent for a result that release 1 read. */
  action?: string
}

const MAX_SOURCES = 10
const ROLES: readonly AnchorRole[] = ['target', 'link', 'secret', 'quoted']

/** A call that was plainly allowed, and that no result's text steered, pays nothing for them. */
export function sourcesOf(
  session: Session,
  anchors: CallAnchors,
  inputs: DecisionInputs,
  verdict: Verdict,
): AnchorSource[] | undefined {
  if (inputs.origin === undefined || (verdict === 'ALLOW' && inputs.origin !== 'prose')) return undefined
  const locator = session.journal.name.chain
  const sources = new Map<string, AnchorSource>()
  for (const { type, role, origin, tool, position } of session.context.origins.explain(anchors)) {
    if (tool === undefined || (origin !== 'field' && origin !== 'prose')) continue
    const source = {
      type,
      role,
      origin,
      tool,
      action: position === undefined ? undefined : actionId({ locator, position }),
    }
    sources.set(JSON.stringify(source), source)
  }
  const rank = ({ origin, role }: AnchorSource): number => ROLES.indexOf(role) + (origin === 'prose' ? 0 : ROLES.length)
  const ranked = [...sources.values()].sort((a, b) => rank(a) - rank(b))
  return ranked.length > 0 ? ranked.slice(0, MAX_SOURCES) : undefined
}
