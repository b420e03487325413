// The addresses in a held call, and where its session first met each.
import { EgretError } from '../../core/errors.ts'
import { ORIGINS } from '../../core/policy/vocabulary.ts'
import type { MarkType } from '../../core/reduce/call-anchors.ts'
import { locateAnchors } from '../../core/reduce/origin.ts'
import type { ReducedCall } from '../../core/reduce/reducer.ts'
import type { ActionView } from '../../core/wire/action.ts'
import type { Session } from '../session/session.ts'
import type { Call } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { reduce } from './decision.ts'

export const MAX_ANCHORS_SHOWN = 200
/** A member's name can be as long as the arguments, and every anchor under it would repeat it. */
const MAX_SHOWN_CHARS = 512

/** An `unwrap` rule that came after the hold may not fit the call, which must still be listed and declined. */
function reduceHeld(session: Session, tenant: Tenant, call: Call): ReducedCall | undefined {
  try {
    return reduce(session, tenant, call)
  } catch (error) {
    if (error instanceof EgretError && error.code === 'invalid_wrapped_call') return undefined
    throw error
  }
}

type ShownAnchor = NonNullable<ActionView['anchors']>[number]

export function anchorsOf(session: Session, tenant: Tenant, call: Call): ActionView['anchors'] {
  return typedAnchorsOf(session, tenant, call)?.map(({ type, ...anchor }) => anchor)
}

export function typedAnchorsOf(
  session: Session,
  tenant: Tenant,
  call: Call,
): (ShownAnchor & { type: MarkType })[] | undefined {
  const reduced = reduceHeld(session, tenant, call)
  if (!reduced) return undefined
  const explained = session.context.origins.explain(reduced.anchors)
  const byToken = new Map(explained.map((anchor) => [anchor.token, anchor]))
  const located = locateAnchors(tenant.reducer, reduced.args, tenant.reducer.contractFor(reduced))
  const anchors = located.flatMap(({ path, value, token }) => {
    const anchor = byToken.get(token)
    return anchor ? [{ path, value, type: anchor.type, origin: anchor.origin, first_seen_in: anchor.tool }] : []
  })
  // Where some must go, the least trusted stay, so that a crowd of known addresses cannot hide a planted one.
  if (anchors.length > MAX_ANCHORS_SHOWN) anchors.sort((a, b) => ORIGINS.indexOf(b.origin) - ORIGINS.indexOf(a.origin))
  return anchors
    .slice(0, MAX_ANCHORS_SHOWN)
    .map((anchor) => ({ ...anchor, path: cut(anchor.path), value: cut(anchor.value) }))
}

function cut(text: string): string {
  return text.length <= MAX_SHOWN_CHARS ? text : `${text.slice(0, MAX_SHOWN_CHARS).toWellFormed()}…`
}
