// A call beside what its session knows. Every finding is a question about one of these.
import type { Origin } from '../../policy/vocabulary.ts'
import { type ExplainedAnchor, MAX_CALL_ANCHORS, MAX_CALL_PHRASES, type PlacedMark } from '../call-anchors.ts'
import type { Knows } from './memory.ts'
import type { CallProfile } from './profile.ts'

/** An anchor with both its value and its origin. */
export interface Met extends Pick<PlacedMark, 'type' | 'value' | 'role'> {
  origin: Origin
  token: string
}

export interface Situation {
  profile: CallProfile
  met: Met[]
  hostOrigins: ReadonlyMap<string, Origin>
  knows: Knows
}

export function situationOf(profile: CallProfile, explained: ExplainedAnchor[], knows: Knows): Situation {
  const origins = new Map(explained.map(({ token, origin }) => [token, origin]))
  const marks = origins.size > 0 ? profile.marks.filter(({ role }) => role !== 'secret') : []
  const distinct = new Map(marks.map((mark) => [`${mark.role} ${mark.type} ${mark.value}`, mark]))
  // Phrases are counted apart, so that they cannot crowd out an address.
  const met = [false, true].flatMap((isPhrase) =>
    [...distinct.values()]
      .filter(({ type }) => (type === 'phrase') === isPhrase)
      .slice(0, isPhrase ? MAX_CALL_PHRASES : MAX_CALL_ANCHORS)
      .flatMap(({ type, value, role }) => {
        const token = profile.tokenise(type, value)
        const origin = origins.get(token)
        return origin ? { type, value, role, origin, token } : []
      }),
  )
  const hostOrigins = new Map(met.flatMap(({ type, value, origin }) => (type === 'host' ? [[value, origin]] : [])))
  return { profile, met, hostOrigins, knows }
}

export function isTrusted({ origin }: Met): boolean {
  return origin === 'request' || origin === 'perimeter'
}

/** Whether the call has a link or a recipient, and each is named by the user or inside the perimeter. */
export function goesWhereNamed({ met }: Situation): boolean {
  const reached = met.filter(({ role }) => role !== 'quoted')
  return reached.length > 0 && reached.every(isTrusted)
}
