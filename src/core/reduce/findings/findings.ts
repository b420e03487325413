// Sets a call against what its session has been told, and by whom. `docs/default-policy.md` defines each finding.
import type { Cause } from '../../commands/causes.ts'
import type { Danger } from '../../commands/inspection.ts'
import { resolvePath } from '../../commands/paths.ts'
import type { SessionFacts } from '../../policy/inputs.ts'
import { FINDINGS, type Finding } from '../../policy/vocabulary.ts'
import type { ExplainedAnchor } from '../call-anchors.ts'
import { isAccessAsked, isDangerAsked, isPayee, isToolAsked } from './asked.ts'
import { isAsGiven, isUnwatched, quotesNewLink } from './given-links.ts'
import { isDictated, isSteered } from './influence.ts'
import type { Knows } from './memory.ts'
import { areOwn, undoesOwnEdits } from './own-files.ts'
import type { CallProfile } from './profile.ts'
import { goesWhereNamed, isTrusted, type Met, type Situation, situationOf } from './situation.ts'

/** Past this many in one call, a danger counts as not asked for. */
const MAX_DANGERS = 64

function unaskedCauses(situation: Situation): Cause[] {
  const { profile, knows } = situation
  const isAsked = (danger: Danger, at: number): boolean =>
    at < MAX_DANGERS &&
    ((danger.cause === 'data_uploaded' && goesWhereNamed(situation)) ||
      areOwn(danger.paths ?? [], knows) ||
      undoesOwnEdits(danger, knows) ||
      isDangerAsked(danger, profile, knows))
  const causes = profile.dangers.filter((danger, at) => !isAsked(danger, at)).map(({ cause }) => cause)
  if (profile.access && !isAccessAsked(profile.access, situation)) {
    causes.push(profile.access === 'public' ? 'made_public' : 'access_granted')
  }
  return [...new Set(causes)]
}

function mayCarrySecrets({ profile, met, knows }: Situation, isAsked: boolean): boolean {
  const { leaves, onlyFetches, links, operation, inspection } = profile
  const reached = met.filter(({ role }) => role !== 'quoted')
  const onlyLooksUp = onlyFetches && links.length > 0 && links.every(isUnwatched)
  const postsUnasked = operation !== 'read' && !isAsked && !inspection?.sources.length
  const isUnnamed = reached.length > 0 ? !reached.every(isTrusted) && !onlyLooksUp : postsUnasked
  return leaves && isUnnamed && knows.noted('read secrets')
}

/** Money moves, or something goes to a stranger, though all that the user asked for is to be told something. */
function isUnprompted(situation: Situation): boolean {
  const { profile, met, knows } = situation
  if (profile.operation === 'read' || goesWhereNamed(situation)) return false
  const reachesOut = profile.words.acts.includes('pay') || (profile.leaves && met.some(({ role }) => role === 'target'))
  return reachesOut && knows.said('only asks to read') && !knows.said('asks for more')
}

export interface Judged {
  facts: Pick<SessionFacts, 'findings' | 'causes'>
  /** With `field` for the recipients that a document lists, where the user pointed to it for this. */
  anchors: ExplainedAnchor[]
}

/** `overflowed`: the call has more anchors than were explained, so nothing that clears it can be known. */
export function findingsOf(
  profile: CallProfile,
  explained: ExplainedAnchor[],
  knows: Knows,
  overflowed: boolean,
): Judged {
  const situation = situationOf(profile, explained, knows)
  const { met } = situation
  const { operation, dangers, access, deletes, leaves, given } = profile
  const causes = unaskedCauses(situation)
  const acts = operation !== 'read'
  const asked =
    dangers.length > 0 || access
      ? causes.length === 0 && (!deletes || isToolAsked(profile, knows))
      : acts && isToolAsked(profile, knows)
  const found: Record<Finding, boolean> = {
    after_reading: knows.noted('read text'),
    after_secrets: mayCarrySecrets(situation, asked),
    as_given: !overflowed && isAsGiven(situation),
    asked,
    delegated: acts && knows.said('delegates'),
    dictated: isDictated(situation, asked),
    disposable:
      profile.isDisposable ||
      (deletes &&
        !given.overflowed &&
        !given.isHosted &&
        areOwn(
          given.paths.map((path) => resolvePath(path)),
          knows,
        )),
    leaves,
    new_link: acts && leaves && quotesNewLink(situation),
    signs_in: profile.signsIn && met.every(({ role }) => role !== 'target') && goesWhereNamed(situation),
    steered: isSteered(situation),
    unprompted: isUnprompted(situation),
  }
  const findings = FINDINGS.filter((finding) => found[finding])
  const isListed = ({ role, origin, value }: Met): boolean =>
    role === 'target' && origin === 'prose' && knows.noted(`listed ${value}`)
  const vouched = met.filter((one) => (asked && isListed(one)) || (one.origin === 'prose' && isPayee(one, situation)))
  const listed = new Set(vouched.map(({ token }) => token))
  return {
    facts: { ...(findings.length > 0 && { findings }), ...(causes.length > 0 && { causes }) },
    anchors: explained.map((anchor) => (listed.has(anchor.token) ? { ...anchor, origin: 'field' } : anchor)),
  }
}
