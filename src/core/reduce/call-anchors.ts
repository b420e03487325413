// The anchors in a call's arguments, each with the part that it plays there.
import type { Contract } from '../config/reduction.ts'
import type { Tokenise } from '../crypto/pseudonym.ts'
import { formatPath } from '../errors.ts'
import type { JsonObject } from '../json/value.ts'
import type { Origin } from '../policy/vocabulary.ts'
import { type AnchorType, findAnchors, hostOf, isOnlyAnchors } from './anchors.ts'
import type { KeyKind, KindOf } from './keys.ts'
import { accountOf, phraseOf } from './marks.ts'
import { isInside, type Perimeter } from './perimeter.ts'
import { isUnreadAddress, recipientsIn } from './recipients.ts'
import { declaredAnchors, type Selection, selectionOf } from './redact.ts'
import { type Node, pathOf, rootNode, walk } from './walk.ts'

export const MAX_CALL_ANCHORS = 1000
export const MAX_CALL_PHRASES = 64

export type MarkType = AnchorType | 'account' | 'phrase' | 'secret'

/** Whom the call acts on, which host it reaches, what its text repeats, or which password it sets. */
export type AnchorRole = 'target' | 'link' | 'quoted' | 'secret'

export interface CallAnchor {
  token: string
  type: MarkType
  role: AnchorRole
  /** It is inside the perimeter. */
  inside?: true
}

export interface ExplainedAnchor extends Omit<CallAnchor, 'inside'> {
  origin: Origin
  /** The tool whose result first held it. */
  tool?: string
  /** The position of that call's decision. */
  position?: number
  /** It counts as `prose` only because the session has met more addresses than it keeps. */
  assumed?: true
}

export interface CallAnchors {
  list: CallAnchor[]
  /** A token for the file or document that the call reads or changes. */
  place?: string
  /** The call has more anchors than are listed. */
  overflowed?: true
  /** Engine 2: what the call's result will be read with. */
  reading?: Reading
}

/** Tokens here are those of terms. */
export interface Reading {
  /** The words by which the user may have named the file that is read. */
  names?: string[]
  /** The links in the call itself, which its result cannot be said to have given. */
  links?: string[]
  /** The files and scratch folders that it makes, and the files that it changes. */
  made?: string[]
  /** It reads a secrets file or a stored secret. */
  secrets?: true
  /** It reads a file whose purpose is to instruct the model. */
  instructions?: true
}

export interface LocatedAnchor {
  path: string
  value: string
  token: string
}

interface Reader {
  kindOf: KindOf
  tokenise: Tokenise
}

export interface Mark {
  type: MarkType
  value: string
  role: AnchorRole
  /** A contract says that it is one. */
  isDeclared?: true
}

/** A mark, and the argument that holds it. */
export interface PlacedMark extends Mark {
  key: string
  text: string
}

function acting({ type, value }: { type: MarkType; value: string }): Mark {
  return { type, value, role: type === 'host' ? 'link' : 'target' }
}

function marksIn(text: string, kind: KeyKind): Mark[] {
  if (kind.secret) return text === '' ? [] : [{ type: 'secret', value: text, role: 'secret' }]
  if (kind.recipient) {
    return recipientsIn(text).flatMap((recipient) => {
      const { type, value } = recipient
      if (type !== 'opaque') return acting({ type, value })
      if (isUnreadAddress(recipient)) return acting({ type: 'email', value })
      const account = accountOf(value)
      return account ? acting({ type: 'account', value: account }) : []
    })
  }
  const found = findAnchors(text)
  const account = kind.account && found.length === 0 && accountOf(text)
  if (account) return [acting({ type: 'account', value: account })]
  // A URL is reached at the host that a client would read in it, whatever else it seems to hold.
  const isUrl = /^\s*https?:/i.test(text)
    ? kind.link || !kind.text
    : kind.link && /^(\/\/)?[^\s/.]+\.\S+$/.test(text.trim())
  const host = isUrl ? hostOf(text.trim()) : null
  const acts = !host && !kind.text && !kind.sender && !kind.place && isOnlyAnchors(text, found)
  const marks = found.map(({ type, value }): Mark => (acts ? acting({ type, value }) : { type, value, role: 'quoted' }))
  if (host) return [acting({ type: 'host', value: host }), ...marks.filter(({ value }) => value !== host)]
  const phrase = acts ? null : phraseOf(text)
  return phrase ? [...marks, { type: 'phrase', value: phrase, role: 'quoted' }] : marks
}

function carriesAmount(root: Node, kindOf: KindOf): boolean {
  let found = false
  walk(root, ({ key }) => {
    found ||= kindOf(key).amount
    return !found
  })
  return found
}

function eachMark(
  args: JsonObject,
  kindOf: KindOf,
  contract: Contract,
  add: (mark: Mark, node: Node, text: string) => void,
): void {
  const root = rootNode(args)
  const selections = new Map<Node | null, Selection>([[root, selectionOf(contract)]])
  const addressed = new Set<Node | null>()
  let isPayment: boolean | undefined
  walk(root, (node) => {
    const { value, key, step, parent } = node
    const kind = kindOf(key)
    const above = selections.get(parent)
    const selection = above?.anchor || typeof step === 'number' ? above : above?.members.get(step)
    const isAddressed = kind.recipient || (addressed.has(parent) && !kind.text && !kind.sender)
    if (step === key) for (const anchor of findAnchors(key)) add(acting(anchor), node, key)
    if (typeof value === 'object') {
      if (selection) selections.set(node, selection)
      if (isAddressed) addressed.add(node)
      return true
    }
    if (kind.payable) isPayment ??= carriesAmount(root, kindOf)
    const account = kind.account || (kind.payable && isPayment === true)
    if (typeof value !== 'string' && !(typeof value === 'number' && (kind.recipient || account))) return false
    const text = String(value)
    const declared =
      selection?.anchor && (above?.anchor && step === key ? findAnchors(text) : declaredAnchors(text, selection.anchor))
    const stated = declared?.map((anchor): Mark => ({ ...acting(anchor), isDeclared: true }))
    const marks = stated ?? marksIn(text, { ...kind, recipient: isAddressed, account })
    for (const mark of marks) add(mark, node, text)
    return false
  })
}

/** A filter that passes each mark once for each part that it plays. */
function firstOfEach(): (mark: Mark) => boolean {
  const seen = new Set<string>()
  let phrases = 0
  return (mark) => {
    const key = `${mark.role} ${mark.type} ${mark.value}`
    if (seen.has(key) || (mark.type === 'phrase' && ++phrases > MAX_CALL_PHRASES)) return false
    seen.add(key)
    return true
  }
}

export function marksOf(args: JsonObject, kindOf: KindOf, contract: Contract): PlacedMark[] {
  const marks: PlacedMark[] = []
  eachMark(args, kindOf, contract, (mark, { key }, text) => marks.push({ ...mark, key, text }))
  return marks
}

export function anchorsOf(marks: Mark[], tokenise: Tokenise, perimeter: Perimeter): CallAnchors {
  const list: CallAnchor[] = []
  let overflowed = false
  for (const mark of marks.filter(firstOfEach())) {
    const { type, value, role } = mark
    const inside = isInside(perimeter, mark)
    if (list.length >= MAX_CALL_ANCHORS) overflowed ||= !inside
    else list.push({ token: tokenise(type, value), type, role, ...(inside && { inside }) })
  }
  return { list, ...(overflowed ? { overflowed } : {}) }
}

/** A token for the one file or document that the arguments name. */
export function placeOf(args: JsonObject, { kindOf, tokenise }: Reader, server = ''): string | undefined {
  const [place, another] = Object.entries(args).filter(([key]) => kindOf(key).place)
  const name = place?.[1]
  return typeof name === 'string' && !another ? tokenise('place', `${server} ${name}`) : undefined
}

/** Where each anchor stands in the arguments, to show a person. `contract` is the call's, where it declares anchors. */
export function locateAnchors(reducer: Reader, args: JsonObject, contract: Contract = {}): LocatedAnchor[] {
  const located: LocatedAnchor[] = []
  const isFirst = firstOfEach()
  eachMark(args, reducer.kindOf, contract, (mark, node) => {
    const { type, value } = mark
    if (located.length < MAX_CALL_ANCHORS && isFirst(mark)) {
      located.push({ path: formatPath(pathOf(node)), value, token: reducer.tokenise(type, value) })
    }
  })
  return located
}
