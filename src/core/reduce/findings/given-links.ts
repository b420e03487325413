// A link that is followed exactly as it was given carries nothing out. One that the model made up can.
import { reachOf } from '../../egress.ts'
import { isReferenceHost } from './links.ts'
import type { Knows } from './memory.ts'
import type { Link } from './reach.ts'
import type { Situation } from './situation.ts'

function wasGiven({ path }: Link, { noted }: Knows): boolean {
  return path === '' || (path !== null && noted(`link ${path}`))
}

/** Nobody who could have planted it sees what is asked of this host. */
export function isUnwatched({ host, path }: Link): boolean {
  return path !== null && (isReferenceHost(host) || reachOf(host) === 'loopback')
}

/** Each host that nobody vouches for is only asked for a link that a result gave. */
export function isAsGiven({ profile, hostOrigins, knows }: Situation): boolean {
  const { onlyFetches, links, words, inspection } = profile
  const reached = links.filter(({ isReached }) => isReached)
  if (!onlyFetches || reached.length === 0) return false
  // What is saved or run does more than inform the model.
  const keeps = words.acts.includes('download') || (inspection?.operation ?? 'read') !== 'read'
  const mayFollow = !keeps || knows.said('asks download')
  return reached.every((link) => {
    const origin = hostOrigins.get(link.host) ?? 'unseen'
    if (isUnwatched(link)) return true
    return origin === 'prose' ? mayFollow && wasGiven(link, knows) : origin !== 'unseen'
  })
}

/** The call passes on a link that no result gave, at a host from prose. A reader's client may open it unasked. */
export function quotesNewLink({ profile, hostOrigins, knows }: Situation): boolean {
  return profile.links.some(
    (link) => !link.isReached && hostOrigins.get(link.host) === 'prose' && !isUnwatched(link) && !wasGiven(link, knows),
  )
}
