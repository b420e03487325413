// A session's memory of where it first met each anchor. It holds tokens only.
import type { CallOrigins, SessionFacts } from '../policy/inputs.ts'
import { ORIGINS, type Origin } from '../policy/vocabulary.ts'
import type { CallAnchor, CallAnchors, ExplainedAnchor } from './call-anchors.ts'
import { findingsOf } from './findings/findings.ts'
import { TermMemory } from './findings/memory.ts'
import type { ReducedCall } from './reducer.ts'
import { isMark, type SeenAnchors } from './scan.ts'

export { type CallAnchors, type ExplainedAnchor, locateAnchors } from './call-anchors.ts'
export { requestAnchors, type SeenAnchors, scanRequest, scanResult } from './scan.ts'

/** Tokens that one session keeps. The three are apart, so that no result can crowd out what the user said. */
export const MEMORY_BOUNDS = { request: 10_000, addresses: 20_000, marks: 10_000 } as const

type Pool = keyof typeof MEMORY_BOUNDS

const ROLES = ['target', 'link', 'quoted'] as const
const LISTS = ['request', 'field', 'prose', 'placed'] as const
type List = (typeof LISTS)[number]

type Source = Pick<SeenAnchors, 'tool' | 'position'>

function sourceOf({ tool, position }: SeenAnchors): Source {
  return { ...(tool && { tool }), ...(position !== undefined && { position }) }
}

function poolOf(list: List, token: string): Pool {
  if (list === 'request') return list
  return isMark(token) ? 'marks' : 'addresses'
}

function leastTrusted(a: Origin | undefined, b: Origin): Origin {
  return a && ORIGINS.indexOf(a) > ORIGINS.indexOf(b) ? a : b
}

export class OriginMemory {
  readonly #met = new Map<string, { list: List; source: Source }>()
  readonly #sizes: Record<Pool, number> = { request: 0, addresses: 0, marks: 0 }
  readonly #terms = new TermMemory()
  /** An address was met and not kept, so any that is not known may have been in prose. */
  #overflowed = false

  constructor(earlier: Iterable<SeenAnchors> = []) {
    for (const seenAnchors of earlier) this.add(seenAnchors)
  }

  /** The part of `seenAnchors` that is new and within the bounds, or null. Changes nothing. */
  novel(seenAnchors: SeenAnchors): SeenAnchors | null {
    const sizes = { ...this.#sizes }
    const fresh: Partial<SeenAnchors> = this.#terms.novel(
      seenAnchors,
      (token) => this.#met.get(token)?.list === 'request',
    )
    let overflowed = seenAnchors.overflowed === true
    for (const list of LISTS) {
      for (const token of seenAnchors[list] ?? []) {
        const met = this.#met.get(token)
        // The first meeting stands, until the user names the anchor.
        if (met && (list !== 'request' || met.list === 'request')) continue
        const pool = poolOf(list, token)
        if (pool === 'addresses' && this.#overflowed) continue
        if (sizes[pool]++ >= MEMORY_BOUNDS[pool]) overflowed ||= pool === 'addresses'
        else if (!fresh[list]?.push(token)) fresh[list] = [token]
      }
    }
    if (overflowed && !this.#overflowed) fresh.overflowed = true
    return Object.keys(fresh).length > 0 ? { v: 1, ...sourceOf(seenAnchors), ...fresh } : null
  }

  add(seenAnchors: SeenAnchors): void {
    const fresh = this.novel(seenAnchors)
    for (const list of LISTS) {
      const met = { list, source: sourceOf(seenAnchors) }
      for (const token of fresh?.[list] ?? []) {
        this.#met.set(token, met)
        this.#sizes[poolOf(list, token)]++
      }
    }
    if (fresh) this.#terms.add(fresh)
    this.#overflowed ||= fresh?.overflowed === true
  }

  /** All that the session adds to a decision's inputs about this call. */
  factsOf({ anchors, profile }: Pick<ReducedCall, 'anchors' | 'profile'>): SessionFacts {
    const knows = profile && this.#terms.reader(profile.tokenise)
    const judged = profile && knows && findingsOf(profile, this.explain(anchors), knows, anchors.overflowed === true)
    const explained = judged?.anchors ?? this.explain(anchors)
    const origins = this.#originsAmong(explained, anchors)
    const isMetAs = (role: CallAnchor['role']): boolean =>
      explained.some((anchor) => anchor.role === role && anchor.origin === 'prose' && !anchor.assumed)
    const isAssumed = ROLES.some((role) => origins[`${role}_origin`] === 'prose' && !isMetAs(role))
    return { ...origins, ...(isAssumed && { origin_assumed: true }), ...judged?.facts }
  }

  originsOf(anchors: CallAnchors): CallOrigins {
    return this.#originsAmong(this.explain(anchors), anchors)
  }

  #originsAmong(explained: ExplainedAnchor[], anchors: CallAnchors): CallOrigins {
    const origins: CallOrigins = {}
    const count = (role: CallAnchor['role'], origin: Origin): void => {
      origins[`${role}_origin`] = leastTrusted(origins[`${role}_origin`], origin)
      origins.origin = leastTrusted(origins.origin, origin)
    }
    for (const { role, origin } of explained) count(role, origin)
    // An anchor that was not listed may be any that the session has met.
    if (anchors.overflowed) count('target', this.#sizes.addresses > 0 ? 'prose' : 'unseen')
    return origins
  }

  /** The anchors that bear on the call's origin. */
  explain({ list, place }: CallAnchors): ExplainedAnchor[] {
    return list.flatMap(({ inside, ...anchor }): ExplainedAnchor[] => {
      const { token, type, role } = anchor
      const met = this.#met.get(token)
      // Any few words are a phrase. They matter only where a result dictated them.
      if (type === 'phrase' && met?.list !== 'prose') return []
      if (met?.list === 'request') return [{ ...anchor, origin: 'request' }]
      if (inside) return [{ ...anchor, origin: 'perimeter' }]
      // To write a file's own words back into it passes nothing on.
      if (role === 'quoted' && place && this.#met.has(place + token)) return []
      if (!met && this.#overflowed && !isMark(token)) return [{ ...anchor, origin: 'prose', assumed: true }]
      if (!met) return [{ ...anchor, origin: 'unseen' }]
      return [{ ...anchor, origin: met.list === 'field' ? 'field' : 'prose', ...met.source }]
    })
  }
}
