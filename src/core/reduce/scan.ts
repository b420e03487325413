// The anchors that a session meets in the user's requests and in tools' results, as tokens.
import { isJsonObject } from '../json/value.ts'
import { jsonWeight, MAX_JSON_WEIGHT } from '../json/weight.ts'
import type { DimensionValue } from '../policy/vocabulary.ts'
import { findAnchors, isOnlyAnchors, possibleHosts } from './anchors.ts'
import type { CallAnchors, MarkType } from './call-anchors.ts'
import { type Listing, listingOf } from './findings/listing.ts'
import { requestTerms } from './findings/request-terms.ts'
import { ResultTerms } from './findings/result-terms.ts'
import { termToken } from './findings/terms.ts'
import type { KeyKind } from './keys.ts'
import { accountOf, accountsIn, quotedPhrasesIn, secretsIn } from './marks.ts'
import { printedFields } from './printed/lines.ts'
import { nestedFields, recordFields } from './printed/records.ts'
import { recipientsIn } from './recipients.ts'
import type { Reducer } from './reducer.ts'
import { type Node, rootNode, walk } from './walk.ts'

/** Of one request or result. */
const MAX_ADDRESSES = 5000
const MAX_MARKS = 500
const MAX_VALUES = 2_000_000
const MAX_DEPTH = 1000
const MAX_ADDRESS_LIST_LENGTH = 10_000

/** A long text is read in overlapping windows, so that what is found in it never fills the memory. */
const WINDOW = 256 * 1024
const WINDOW_OVERLAP = 1024

export interface SeenAnchors {
  v: 1
  /** The tool whose result this was. */
  tool?: string
  /** The position of that call's decision. */
  position?: number
  request?: string[]
  field?: string[]
  prose?: string[]
  /** The token of the file or document that was read, joined to each token in its prose. */
  placed?: string[]
  /** Engine 2: the terms of a request. */
  said?: string[]
  /** Engine 2: the terms of a result. */
  noted?: string[]
  /** Engine 2: addresses that count only if the user named their document. The memory settles that, and stores none of this. */
  listing?: Listing
  /** There was more than could be kept. */
  overflowed?: true
}

export interface ScannedCall {
  tool: string
  operation: DimensionValue<'operation'>
  /** The call's own anchors, so that a result which repeats them does not vouch for them. */
  anchors?: CallAnchors | undefined
}

/** Whether a token stands for something other than an address. Such marks have a bound of their own. */
export function isMark(token: string): boolean {
  return /^<(account|phrase|secret|place):/.test(token)
}

/** Tokenises each distinct value once, up to the bounds. */
class Collector {
  overflowed = false
  readonly #reducer: Reducer
  readonly #addresses = new Map<string, string>()
  readonly #marks = new Map<string, string>()

  constructor(reducer: Reducer) {
    this.#reducer = reducer
  }

  add(into: Set<string>, type: MarkType, value: string): void {
    const isAddress = !isMark(`<${type}:`)
    const known = isAddress ? this.#addresses : this.#marks
    const key = `${type} ${value}`
    if (!known.has(key) && known.size < (isAddress ? MAX_ADDRESSES : MAX_MARKS)) {
      known.set(key, this.#reducer.tokenise(type, value))
    }
    const token = known.get(key)
    if (token) into.add(token)
    else this.overflowed ||= isAddress
  }
}

export function requestAnchors(tokens: Iterable<string>): SeenAnchors {
  return { v: 1, request: [...new Set(tokens)] }
}

export function scanRequest(reducer: Reducer, text: string): SeenAnchors {
  const collector = new Collector(reducer)
  const tokens = new Set<string>()
  for (const { type, value } of findAnchors(text)) collector.add(tokens, type, value)
  for (const host of possibleHosts(text)) collector.add(tokens, 'host', host)
  for (const secret of secretsIn(text)) collector.add(tokens, 'secret', secret)
  for (const phrase of quotedPhrasesIn(text)) collector.add(tokens, 'phrase', phrase)
  for (const account of accountsIn(text)) collector.add(tokens, 'account', account)
  const said = reducer.engine > 1 ? requestTerms(text).map((term) => termToken(reducer.tokenise, term)) : []
  return { ...requestAnchors(tokens), ...(said.length > 0 && { said }) }
}

type FieldsIn = (text: string) => unknown[]

/** A tool that can return only text returns its records as JSON text, or prints them. */
function parsed(value: unknown, fieldsIn: FieldsIn): unknown {
  if (typeof value !== 'string') return value
  try {
    if (/^\s*[[{]/.test(value) && jsonWeight(value) <= MAX_JSON_WEIGHT) return JSON.parse(value)
  } catch {
    // It only looks like JSON, as Python's lists and dicts do.
  }
  return [fieldsIn(value), value]
}

/** What a result holds, without MCP's envelope. */
function payloadOf(result: unknown, fieldsIn: FieldsIn): unknown {
  if (!isJsonObject(result) || !Array.isArray(result.content)) return parsed(result, fieldsIn)
  const blocks = result.content.map((block: unknown) => {
    if (!isJsonObject(block)) return block
    if (block.type === 'image' || block.type === 'audio') return null
    return block.type === 'text' ? parsed(block.text, fieldsIn) : block
  })
  return [{ ...result, content: null }, blocks]
}

/** A client may decode an MCP resource that is text in base64, and show it to the model. */
function textInBlob({ value, parent }: Node): string {
  const type = isJsonObject(parent?.value) && parent.value.mimeType
  if (typeof value !== 'string' || typeof type !== 'string' || !/^text\/|json|xml$|yaml/i.test(type)) return ''
  try {
    return atob(value)
  } catch {
    return ''
  }
}

/** In `{name: 'From', value}`, as mail headers are listed, the value's name stands beside it. */
function nameOf({ key, parent }: Node): string {
  const name = key === 'value' && isJsonObject(parent?.value) && parent.value.name
  return typeof name === 'string' ? name : key
}

function isWholeField(text: string, kind: KeyKind, found: ReturnType<typeof findAnchors>): boolean {
  if (kind.text) return false
  if (isOnlyAnchors(text, found)) return true
  const mayHaveNames = kind.party && text.length <= MAX_ADDRESS_LIST_LENGTH
  return mayHaveNames && recipientsIn(text).every(({ type }) => type !== 'opaque')
}

/** Never throws, and takes time in proportion to the result's size. */
export function scanResult(reducer: Reducer, result: unknown, call: ScannedCall): SeenAnchors {
  const collector = new Collector(reducer)
  const fields = new Set<string>()
  const prose = new Set<string>()
  const reading = call.anchors?.reading
  const terms = reducer.engine > 1 ? new ResultTerms(reducer.tokenise, reading?.instructions === true) : undefined
  const addresses = new Set<string>()
  const readWindow = (text: string, kind: KeyKind): void => {
    const found = findAnchors(text)
    const isField = found.length > 0 && isWholeField(text, kind, found)
    for (const [at, { type, value }] of found.entries()) {
      // A field that is a URL vouches for its host, and not for what its path or query holds.
      const isInUrl = at > 0 && found[0]?.type === 'host'
      collector.add(isField && !isInUrl ? fields : prose, type, value)
      if (type === 'email' && addresses.size < 2) addresses.add(value)
    }
    if (!isField) terms?.read(text, found)
    for (const phrase of quotedPhrasesIn(text)) collector.add(prose, 'phrase', phrase)
    const [host] = kind.link && found.length === 0 && !/\s/.test(text) ? possibleHosts(text) : []
    if (host) collector.add(fields, 'host', host)
    const account = kind.party && found.length === 0 && accountOf(text)
    if (account) collector.add(fields, 'account', account)
  }
  const read = (given: string, kind: KeyKind): void => {
    // A model reads past the characters that take no space.
    const text = given.replace(/\p{Cf}/gu, '')
    for (let at = 0; at < text.length && !collector.overflowed; at += WINDOW) {
      readWindow(text.slice(at, at + WINDOW + WINDOW_OVERLAP), text.length > WINDOW ? reducer.kindOf('text') : kind)
    }
  }
  // Every line of a file or a web page is its author's.
  const isDocument = call.anchors?.place || call.anchors?.list.some(({ role }) => role === 'link')
  const documents: string[] = []
  const fieldsIn: FieldsIn = (text) => {
    if (!isDocument) return (terms ? recordFields : printedFields)(text, reducer.kindOf)
    documents.push(text)
    return []
  }
  let values = 0
  walk(rootNode(payloadOf(result, fieldsIn)), (node, depth) => {
    const { value, key, step } = node
    if (key === 'blob') read(textInBlob(node), reducer.kindOf('text'))
    if (step === key && /[@.+ \d]/.test(key)) read(key, reducer.kindOf(''))
    if (typeof value === 'string' || (typeof value === 'number' && reducer.kindOf(key).party))
      read(String(value), reducer.kindOf(nameOf(node)))
    if (terms && !isDocument && key && typeof value === 'string' && !reducer.kindOf(key).text) {
      for (const [name, text] of nestedFields(key, value, reducer.kindOf).flatMap(Object.entries)) {
        read(text, reducer.kindOf(name))
      }
    }
    collector.overflowed ||= ++values > MAX_VALUES || depth > MAX_DEPTH
    return !collector.overflowed
  })

  const own = new Set(call.anchors?.list.map(({ token }) => token))
  const isError = isJsonObject(result) && result.isError === true
  const vouches = call.operation === 'read' && !isError
  const onlyConfirms = call.operation === 'write' || call.operation === 'send' || call.operation === 'delete'
  const field = vouches ? [...fields].filter((token) => !own.has(token)) : []
  const trusted = new Set(field)
  const inProse = [...prose].filter((token) => !trusted.has(token) && !(onlyConfirms && own.has(token)))
  const place = call.operation === 'read' && call.anchors?.place
  const noted = terms?.tokens(reading, onlyConfirms) ?? []
  const listing = terms && vouches && call.anchors && listingOf(reducer, call.anchors, documents, [...addresses])
  return {
    v: 1,
    tool: call.tool,
    ...(noted.length > 0 && { noted }),
    ...(listing && { listing }),
    ...(field.length > 0 && { field }),
    ...(inProse.length > 0 && { prose: inProse }),
    ...(place && inProse.length > 0 && { placed: inProse.slice(0, MAX_MARKS).map((token) => place + token) }),
    ...(collector.overflowed && { overflowed: true }),
  }
}
