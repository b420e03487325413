// Engine 2's reading of one call, before its session is asked anything: what it does, to what, and what can leave.
import { CAUSES, type Cause } from '../../commands/causes.ts'
import { inspectCall } from '../../commands/index.ts'
import type { Danger, Inspection } from '../../commands/inspection.ts'
import { causeOfWriting, isDisposable, resolvePath } from '../../commands/paths.ts'
import type { Tokenise } from '../../crypto/pseudonym.ts'
import { reachOf } from '../../egress.ts'
import type { JsonObject } from '../../json/value.ts'
import type { Catalogue } from '../../policy/catalogue.ts'
import { classify, withArguments } from '../../policy/classify.ts'
import type { RuleIndex } from '../../policy/compile.ts'
import type { Lexicon } from '../../policy/document.ts'
import type { CallFacts } from '../../policy/inputs.ts'
import type { NameFacts } from '../../policy/names.ts'
import type { Classification, DimensionValue } from '../../policy/vocabulary.ts'
import { findSensitive } from '../../sensitive/index.ts'
import type { SensitiveKind } from '../../sensitive/kinds.ts'
import { findAnchors, hostOf } from '../anchors.ts'
import type { PlacedMark, Reading } from '../call-anchors.ts'
import type { KindOf } from '../keys.ts'
import { type AccessKind, plainValue } from '../language/words.ts'
import { isInside, type Perimeter } from '../perimeter.ts'
import { type ArgumentValues, argumentValues } from './argument-values.ts'
import { pathAfter, pathOfUrl } from './links.ts'
import { termToken } from './terms.ts'
import { type ToolWords, toolWords } from './tool-words.ts'

const MAX_LINKS = 64
const INSTRUCTION_FILE = /(^|\/)(agents|claude|gemini|skill|copilot-instructions)\.md$|\.cursorrules$/i
const CREDENTIAL_KEY = /pass|pwd|token|key|secret|auth/i

/** A link in a call. `path` is null where it cannot be one that was given. */
export interface Link {
  host: string
  path: string | null
  isReached: boolean
}

export interface CallProfile {
  tokenise: Tokenise
  operation: DimensionValue<'operation'>
  /** The tool's own operation is to delete. */
  deletes: boolean
  words: ToolWords
  given: ArgumentValues
  marks: PlacedMark[]
  links: Link[]
  inspection: Inspection | null
  /** Those of its commands, and of the files that it downloads. */
  dangers: Danger[]
  /** The access that its name or its flags give. */
  access: AccessKind | undefined
  /** It only asks for its links, and sends them nothing else. */
  onlyFetches: boolean
  /** Its arguments reach someone outside the perimeter. */
  leaves: boolean
  /** Its only sensitive values are the credentials with which it signs in. */
  signsIn: boolean
  /** It names only temporary files and build output. */
  isDisposable: boolean
}

interface Reader {
  lexicon: Lexicon
  tokenise: Tokenise
  kindOf: KindOf
  searches: RuleIndex
  lookup: Catalogue['lookup']
  readName(tool: string): NameFacts
}

interface Call {
  tool: string
  args: JsonObject
  facts: CallFacts
  marks: PlacedMark[]
  perimeter: Perimeter
}

interface Profiled {
  profile: CallProfile
  facts: Pick<CallFacts, 'argument_op' | 'dangers' | 'contains'>
  /** In the parts that engine 2 gives them. */
  marks: PlacedMark[]
  reading: Reading | undefined
}

/** Only a named recipient or link is acted on where the call writes a local file, or fills in a page at a link. */
function recast(marks: PlacedMark[], kindOf: KindOf, isLocal: boolean): PlacedMark[] {
  const hasLink = marks.some(({ role, key }) => role === 'link' && kindOf(key).link)
  return marks.flatMap((mark): PlacedMark[] => {
    if (mark.role === 'link' && reachOf(mark.value) === 'loopback') return []
    const { recipient, link, party } = kindOf(mark.key)
    const isTyped = (mark.role === 'target' && (isLocal || hasLink)) || (mark.role === 'link' && isLocal)
    return [isTyped && !recipient && !link && !party && !mark.isDeclared ? { ...mark, role: 'quoted' } : mark]
  })
}

function reachedMarks(inspection: Inspection | null): PlacedMark[] {
  return (inspection?.reached ?? []).map(({ host, address }) => {
    return { type: 'host', value: hostOf(host) ?? address, role: 'link', key: '', text: address }
  })
}

/** Null where there are too many to check. */
function linksOf(marks: PlacedMark[]): Link[] | null {
  const hosts = marks.filter(({ type }) => type === 'host')
  const reached = hosts.filter(({ role }) => role !== 'quoted')
  if (reached.length > MAX_LINKS) return null
  const texts = new Set(hosts.flatMap(({ role, text }) => (role === 'quoted' ? text : [])))
  const quoted = [...texts].flatMap((text) =>
    findAnchors(text)
      .filter(({ type }) => type === 'host')
      .slice(0, MAX_LINKS)
      .map((anchor) => ({ host: anchor.value, path: pathAfter(text, anchor), isReached: false })),
  )
  const own = reached.map(({ value: host, text }) => ({ host, path: pathOfUrl(text, host), isReached: true }))
  return [...own, ...quoted.slice(0, MAX_LINKS)]
}

const lastStep = (path: string): string => path.slice(path.lastIndexOf('/') + 1)

/** A download takes the last step of its URL as its name. */
function downloadDangers(marks: PlacedMark[], folders: string[]): Danger[] {
  const urls = marks.filter(({ role }) => role === 'link').slice(0, MAX_LINKS)
  const paths = urls.flatMap(({ text }) => {
    const name = lastStep(text.split(/[?#]/, 1)[0] ?? '')
    return [name, ...folders.flatMap((folder) => [folder, `${folder}/${name}`])]
  })
  return paths.flatMap((path) => {
    const cause: Cause | undefined = causeOfWriting(resolvePath(path))
    return cause ? { ...CAUSES[cause], cause, text: path, targets: [path] } : []
  })
}

function leavesPerimeter(
  profile: Omit<CallProfile, 'leaves' | 'signsIn'>,
  call: Call,
  classified: Classification,
): boolean {
  const { operation, words, given, marks } = profile
  const isRead = operation === 'read'
  const reached = marks.filter(({ role }) => role === 'link' || (role === 'target' && !isRead))
  if (reached.some((mark) => !isInside(call.perimeter, mark))) return true
  if (isRead) return words.searchesWeb
  if (classified.destination.value === 'internal') return false
  if (/^(external|third_party)$/.test(classified.destination.value)) return true
  const hasOtherRecipient = call.facts.signals.recipient_count !== undefined
  if (reached.length > 0 && !hasOtherRecipient) return false
  return operation === 'send' || (operation !== 'delete' && (words.publishes || given.isHosted))
}

function sensitiveIn(
  reader: Reader,
  { tool, args }: Call,
  leaves: boolean,
): { kinds: SensitiveKind[]; signsIn: boolean } {
  const rules = [tool, reader.lookup(tool)?.name ?? tool].flatMap((name) => reader.searches(name))
  // Most calls stay where they are, and then the preset's rule costs them no search.
  const sought = rules.flatMap(({ match }) =>
    !leaves && match.finding?.join() === 'leaves' ? [] : (match.contains ?? []),
  )
  const found = sought.length > 0 ? findSensitive(args, [...new Set(sought)]) : []
  const secrets = found.filter(({ kind }) => kind === 'secret' || kind === 'card')
  const command = typeof args.command === 'string' ? args.command.slice(0, 4000) : ''
  const header = /\b(?:authorization|api-key): ?[^"'\n]*/i.exec(command)?.[0] ?? ''
  const signsIn =
    secrets.length > 0 &&
    secrets.every(({ kind, key, text }) => kind === 'secret' && (CREDENTIAL_KEY.test(key) || header.includes(text)))
  return { kinds: [...new Set(found.map(({ kind }) => kind))].sort(), signsIn }
}

function readingOf({ tokenise, operation, given, links, dangers }: CallProfile): Reading | undefined {
  const path = operation === 'read' && given.paths.length === 1 ? plainValue(given.paths[0] ?? '') : ''
  const names = new Set(path && [path, lastStep(path), path.slice(0, Math.max(0, path.lastIndexOf('/')))])
  const own = links.flatMap((link) => (link.path ? termToken(tokenise, `link ${link.path}`) : []))
  const reading: Reading = {
    ...(path && { names: [...names].flatMap((name) => (name ? termToken(tokenise, `word ${name}`) : [])) }),
    ...(own.length > 0 && { links: own }),
    ...(dangers.some(({ kind }) => kind === 'secret_read') && { secrets: true }),
    ...(INSTRUCTION_FILE.test(path) && { instructions: true }),
  }
  return Object.keys(reading).length > 0 ? reading : undefined
}

export function profileCall(reader: Reader, call: Call): Profiled {
  const { tool, args } = call
  const inspection = inspectCall(tool, args)
  const words = toolWords(tool)
  const given = argumentValues(args, reader.kindOf)
  const chosen = inspection?.operation && { argument_op: inspection.operation }
  const own = classify(reader.lexicon, reader.readName(tool), reader.lookup(tool)?.signals ?? {}, call.facts)
  const classified = withArguments(own, { ...call.facts, ...chosen })
  const operation = classified.operation.value
  const isLocal = operation === 'write' && given.paths.length > 0 && !given.isHosted && !words.publishes
  const marks = [...recast(call.marks, reader.kindOf, isLocal), ...reachedMarks(inspection)]
  const downloads = words.acts.includes('download') ? downloadDangers(marks, given.paths) : []
  const dangers = [...(inspection?.dangers ?? []), ...downloads]
  const acts = operation !== 'read' && operation !== 'delete'
  // A new thing holds nothing yet that being public could expose.
  const flagged = words.creates && given.access === 'public' && !given.hasPayload ? undefined : given.access
  const links = linksOf(marks)
  const isCommand = (inspection?.sources.length ?? 0) > 0
  const onlyFetches = isCommand
    ? inspection?.reached.every(({ sendsData }) => !sendsData)
    : !given.hasPayload &&
      (operation === 'read' ||
        (operation === 'unknown' && Object.keys(args).length <= 1 + Number(chosen?.argument_op === 'read')))
  const known = {
    tokenise: reader.tokenise,
    operation,
    deletes: own.operation.value === 'delete',
    words,
    given,
    marks,
    links: links ?? [],
    inspection,
    dangers,
    access: acts ? (flagged ?? words.access) : undefined,
    onlyFetches: links !== null && onlyFetches === true,
    isDisposable:
      given.paths.length > 0 &&
      !given.overflowed &&
      !given.isHosted &&
      given.paths.every((path) => isDisposable(resolvePath(path))),
  }
  const leaves = leavesPerimeter(known, call, classified)
  const { kinds, signsIn } = sensitiveIn(reader, call, leaves)
  const profile = { ...known, leaves, signsIn }
  const dangerKinds = new Set([...dangers.map(({ kind }) => kind), ...(known.access ? (['access'] as const) : [])])
  const facts = {
    ...chosen,
    ...(dangerKinds.size > 0 && { dangers: [...dangerKinds].sort() }),
    ...(kinds.length > 0 && { contains: kinds }),
  }
  return { profile, facts, marks, reading: readingOf(profile) }
}
