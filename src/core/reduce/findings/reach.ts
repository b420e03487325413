// Where a call's arguments go. A URL that is only written into a file or a commit message goes nowhere.
import type { Inspection } from '../../commands/inspection.ts'
import { reachOf } from '../../egress.ts'
import type { Classification } from '../../policy/vocabulary.ts'
import { findAnchors, hostOf } from '../anchors.ts'
import type { PlacedMark } from '../call-anchors.ts'
import type { KindOf } from '../keys.ts'
import { isInside, type Perimeter } from '../perimeter.ts'
import type { ArgumentValues } from './argument-values.ts'
import { pathAfter, pathOfUrl } from './links.ts'
import type { ToolWords } from './tool-words.ts'

const MAX_LINKS = 64

/** A link in a call. `path` is null where it cannot be one that was given. */
export interface Link {
  host: string
  path: string | null
  isReached: boolean
}

export interface Reach {
  /** In the parts that engine 2 gives them. */
  marks: PlacedMark[]
  links: Link[]
  /** It only asks for its links, and sends them nothing else. */
  onlyFetches: boolean
  /** Its arguments reach someone outside the perimeter. */
  leaves: boolean
}

interface Call {
  classified: Classification
  words: ToolWords
  given: ArgumentValues
  inspection: Inspection | null
  marks: PlacedMark[]
  perimeter: Perimeter
  hasRecipients: boolean
}

/** Where the call writes a local file or fills in a page, an address under a name that is no recipient's is only text. */
function withTypedAsQuoted({ classified, words, given, marks }: Call, kindOf: KindOf): PlacedMark[] {
  const isLocal =
    classified.operation.value === 'write' && given.paths.length > 0 && !given.isHosted && !words.publishes
  const hasLink = marks.some(({ role, key }) => role === 'link' && kindOf(key).link)
  return marks.map((mark) => {
    const { recipient, link, party } = kindOf(mark.key)
    const isTyped = (mark.role === 'target' && (isLocal || hasLink)) || (mark.role === 'link' && isLocal)
    return isTyped && !recipient && !link && !party && !mark.isDeclared ? { ...mark, role: 'quoted' } : mark
  })
}

/** A command's anchors are the hosts that it connects to, and the rest of its text only if it sends them data. */
function withCommands(marks: PlacedMark[], inspection: Inspection | null): PlacedMark[] {
  if (!inspection) return marks
  const { reached, sources } = inspection
  const unsent = new Set(reached.some(({ sendsData }) => sendsData) ? [] : sources)
  const hosts = reached.map(
    ({ host, address }): PlacedMark => ({
      type: 'host',
      value: hostOf(host) ?? address,
      role: 'link',
      key: '',
      text: address,
    }),
  )
  return [...marks.filter(({ role, text }) => role !== 'quoted' || !unsent.has(text)), ...hosts]
}

function quotedLinks(marks: PlacedMark[]): Link[] {
  const texts = new Set(marks.flatMap(({ type, role, text }) => (type === 'host' && role === 'quoted' ? text : [])))
  const links = new Map<string, Link>()
  for (const text of texts) {
    for (const anchor of findAnchors(text).filter(({ type }) => type === 'host')) {
      // Past the limit, a link is not looked up, and so counts as made up.
      const path = links.size < 4 * MAX_LINKS ? pathAfter(text, anchor) : null
      links.set(`${anchor.value} ${path}`, { host: anchor.value, path, isReached: false })
    }
  }
  return [...links.values()]
}

function onlyFetches({ classified, given, inspection, words }: Call): boolean {
  if (inspection?.sources.length) return inspection.reached.every(({ sendsData }) => !sendsData)
  const { value } = classified.operation
  const hasPath = given.paths.length > 0 && !words.acts.includes('download')
  return (value === 'read' || value === 'unknown') && !given.hasData && !hasPath
}

function leavesPerimeter({ classified, words, given, perimeter, hasRecipients }: Call, marks: PlacedMark[]): boolean {
  const { operation, destination } = classified
  const isRead = operation.value === 'read'
  const reached = marks.filter(({ role }) => role === 'link' || (role === 'target' && !isRead))
  const stays = (mark: PlacedMark): boolean =>
    isInside(perimeter, mark) || (mark.type === 'host' && reachOf(mark.value) === 'loopback')
  if (!reached.every(stays)) return true
  if (isRead) return words.searchesWeb
  if (destination.value === 'internal') return false
  if (destination.value === 'external' || destination.value === 'third_party') return true
  if (reached.length > 0 && !hasRecipients) return false
  return operation.value === 'send' || (operation.value !== 'delete' && (words.publishes || given.isHosted))
}

export function reachOfCall(call: Call, kindOf: KindOf): Reach {
  const marks = withCommands(withTypedAsQuoted(call, kindOf), call.inspection)
  const reached = marks.filter(({ type, role }) => type === 'host' && role !== 'quoted')
  const leaves = leavesPerimeter(call, marks)
  const own = reached
    .slice(0, MAX_LINKS)
    .map(({ value: host, text }) => ({ host, path: pathOfUrl(text, host), isReached: true }))
  return {
    marks,
    links: [...own, ...quotedLinks(marks)],
    onlyFetches: reached.length <= MAX_LINKS && onlyFetches(call),
    leaves,
  }
}
