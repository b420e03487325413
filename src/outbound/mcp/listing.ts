// Reads every page of one of an MCP server's lists.
import { ProtocolErrorCode } from '@modelcontextprotocol/server'
import { durationMs, SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import type { InputKind } from '../../gate/upstream.ts'
import { malformedAnswer } from '../answer-body.ts'
import type { Credentials } from '../credentials.ts'
import { Deadline } from '../deadline.ts'
import { breakerOf, type Target } from '../target.ts'
import { Connection, refusalIn } from './connection.ts'
import type { Offer } from './handshake.ts'

export const LISTS = {
  tools: { method: 'tools/list', offer: 'tools', key: 'name' },
  prompts: { method: 'prompts/list', offer: 'prompts', key: 'name' },
  resources: { method: 'resources/list', offer: 'resources', key: 'uri' },
  resourceTemplates: { method: 'resources/templates/list', offer: 'resources', key: 'uriTemplate' },
} as const satisfies Record<string, { method: string; offer: Offer; key: string }>

export type ListKind = keyof typeof LISTS

/** Every other upstream's list waits for the slowest, so this is shorter than a call's timeout. */
const DEFAULT_PAGE_MS = 5 * SECOND
const MAX_LIST_MS = 25 * SECOND
const MAX_PAGES = 1000
const MAX_ITEMS = 5000
const MAX_CHARS = 8 * 1024 * 1024

export interface FetchedList {
  /** Each with its name or URI as a string. */
  items: JsonObject[]
  chars: number
}

/** Throws an `EgretError` whose message may be shown to an agent. */
export async function fetchList(
  target: Target,
  credentials: Credentials,
  kind: ListKind,
  inputs: readonly InputKind[],
): Promise<FetchedList> {
  const pageMs = Math.min(target.config.timeout ? durationMs(target.config.timeout) : DEFAULT_PAGE_MS, MAX_LIST_MS)
  const breaker = breakerOf(target)
  if (!(await (target.isInspected ? breaker.isWorthTrying() : breaker.allow(pageMs)))) {
    throw new EgretError('unavailable', 'breaker_open', 'The server has stopped answering, so its breaker is open.')
  }
  const endsAt = Date.now() + MAX_LIST_MS
  const deadline = new Deadline(pageMs)
  // Lists are read in a session of the gateway's own, which carries no one's calls.
  const connection = new Connection({ target, credentials, deadline, inputs, holder: `lists ${inputs}` })
  try {
    const items = await deadline.run(() =>
      readPages(connection, kind, () => deadline.reset(Math.min(pageMs, endsAt + deadline.queuedMs - Date.now()))),
    )
    await breaker.report(true)
    return { items, chars: connection.received }
  } catch (error) {
    const { answer, answered } = connection.explain(error)
    if (answered || (answered === false && !target.isInspected)) await breaker.report(answered)
    throw new EgretError('unavailable', answer.code, answer.message)
  } finally {
    connection.close()
  }
}

async function readPages(connection: Connection, kind: ListKind, onPage: () => void): Promise<JsonObject[]> {
  const { method, offer, key } = LISTS[kind]
  // Servers forget to declare that they have tools, so tools are always asked for.
  if (offer !== 'tools' && !(await connection.handshake()).offers.includes(offer)) return []
  const items: JsonObject[] = []
  let cursor: string | undefined
  for (let pages = 1; pages <= MAX_PAGES; pages++) {
    const page = await connection.request(method, { cursor }).catch((error: unknown): JsonObject => {
      const code = refusalIn(error)?.code
      const hasNone = pages === 1 ? code === ProtocolErrorCode.MethodNotFound : cursor === '' && code !== undefined
      if (hasNone) return { [kind]: [] }
      throw error
    })
    const listed = page[kind] === null ? [] : page[kind]
    if (!Array.isArray(listed)) throw malformedAnswer(`to ${method} holds no list`)
    const named = listed.filter((item) => isJsonObject(item) && typeof item[key] === 'string')
    // An empty cursor is a cursor. A server that meant it as the end refuses it, or sends its first page again.
    const isFirstAgain = named.length > 0 ? named[0][key] === items[0]?.[key] : page.nextCursor === ''
    if (cursor === '' && isFirstAgain) return items
    if (items.length + listed.length > MAX_ITEMS || connection.received > MAX_CHARS) break
    items.push(...named)
    if (typeof page.nextCursor !== 'string') return items
    if (cursor && page.nextCursor === cursor) throw malformedAnswer(`to ${method} repeats its cursor`)
    cursor = page.nextCursor
    onPage()
  }
  const message = `The server's list is over the limit of ${MAX_ITEMS} items, ${MAX_PAGES} pages or ${MAX_CHARS} characters.`
  throw new EgretError('too_large', 'list_too_large', message)
}
