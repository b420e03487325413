// What a contract lets through of a call's arguments. No address survives it, kept or not.
import type { Contract } from '../config/reduction.ts'
import type { Tokenise } from '../crypto/pseudonym.ts'
import { groupBy } from '../group.ts'
import { scalarText } from '../json/exact.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { ANCHOR_TYPES, type AnchorType, findAnchors, hostOf, replaceFound } from './anchors.ts'
import { stepsOf } from './walk.ts'

export type DeclaredType = NonNullable<Contract['anchors']>[string]

/** The paths that a contract names, as a tree. */
export interface Selection {
  keep?: true
  anchor?: DeclaredType
  members: Map<string, Selection>
}

export function selectionOf({ keep = [], anchors = {} }: Contract): Selection {
  const root: Selection = { members: new Map() }
  const enter = (from: Selection, step: string): Selection => {
    const next = from.members.get(step) ?? { members: new Map() }
    from.members.set(step, next)
    return next
  }
  // A name with a dot in it may be a path or a member's own name.
  const ends = (path: string): Selection[] => [enter(root, path), stepsOf(path).reduce(enter, root)]
  for (const end of keep.flatMap(ends)) end.keep = true
  for (const [path, type] of Object.entries(anchors)) for (const end of ends(path)) end.anchor = type
  return root
}

/**
 * The text with a token in place of each address.
 *
 * @example
 * ```ts
 * replaceAnchors(tokenise, 'Write to ada@example.com') // 'Write to <email:…>'
 * ```
 */
export function replaceAnchors(tokenise: Tokenise, text: string): string {
  const tokens = new Map<string, string>()
  return replaceFound(text, findAnchors(text), ({ type, value }) => {
    const token = tokens.get(value) ?? tokenise(type, value)
    tokens.set(value, token)
    return token
  })
}

/**
 * The distinct tokens of a text's anchors: by type, and then in order of appearance.
 *
 * @example
 * ```ts
 * collectAnchors(tokenise, 'Write to ada@example.com') // ['<email:…>']
 * ```
 */
export function collectAnchors(tokenise: Tokenise, text: string): string[] {
  const byType = groupBy(findAnchors(text), ({ type }) => type)
  const values = (type: AnchorType): string[] => [...new Set(byType.get(type)?.map(({ value }) => value))]
  return ANCHOR_TYPES.flatMap((type) => values(type).map((value) => tokenise(type, value)))
}

/** The anchors in a value that a contract says is one. Where none can be found, it is all one anchor. */
export function declaredAnchors(text: string, declared: DeclaredType): { type: AnchorType; value: string }[] {
  const found = findAnchors(text)
  if (found.length > 0 || text.trim() === '') return found
  if (declared === 'host' || declared === 'url') return [{ type: 'host', value: hostOf(text.trim()) ?? text }]
  return [{ type: declared, value: declared === 'email' ? text : text.replace(/[\s().-]/g, '') }]
}

/** A copy with a token in place of every anchor, in member names too. */
export function scrub(tokenise: Tokenise, value: unknown): unknown {
  if (typeof value === 'string') return replaceAnchors(tokenise, scalarText(value))
  if (Array.isArray(value)) return value.map((entry) => scrub(tokenise, entry))
  if (!isJsonObject(value)) return value
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [replaceAnchors(tokenise, key), scrub(tokenise, member)]),
  )
}

function tokensIn(tokenise: Tokenise, value: unknown, declared: DeclaredType, isMember = false): string[] {
  if (typeof value === 'string' || (typeof value === 'number' && !isMember)) {
    const anchors = isMember ? findAnchors(scalarText(value)) : declaredAnchors(scalarText(value), declared)
    return [...new Set(anchors.map((anchor) => tokenise(anchor.type, anchor.value)))]
  }
  if (Array.isArray(value)) return value.flatMap((entry) => tokensIn(tokenise, entry, declared, isMember))
  return isJsonObject(value) ? tokensIn(tokenise, Object.values(value), declared, true) : []
}

function select(tokenise: Tokenise, value: unknown, selection: Selection | undefined, isKept: boolean): unknown {
  if (selection?.anchor) {
    const tokens = tokensIn(tokenise, value, selection.anchor)
    return Array.isArray(value) || tokens.length > 1 ? tokens : tokens[0]
  }
  const keeps = isKept || selection?.keep === true
  if (!selection || typeof value !== 'object' || value === null) return keeps ? scrub(tokenise, value) : undefined
  if (Array.isArray(value)) {
    return value.map((entry) => select(tokenise, entry, selection, keeps)).filter((entry) => entry !== undefined)
  }
  const members = Object.entries(value).flatMap(([key, member]) => {
    const selected = select(tokenise, member, selection.members.get(key), keeps)
    return selected === undefined ? [] : [[replaceAnchors(tokenise, key), selected]]
  })
  return Object.fromEntries(members)
}

/**
 * The members that `keep` lists, and tokens for those that `anchors` lists.
 *
 * @example
 * ```ts
 * redact(tokenise, { subject: 'Hi', body: 'Private' }, { keep: ['subject'] }) // { subject: 'Hi' }
 * ```
 */
export function redact(tokenise: Tokenise, args: JsonObject, contract: Contract): JsonObject {
  return select(tokenise, args, selectionOf(contract), false) as JsonObject
}
