// The wrapped server's tools, compared with their pins at the gateway before a model sees or calls one.
import { writeJson } from '../../core/json/exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { changedReason, INTERNAL_ERROR } from '../../core/mcp/answers.ts'
import { readableTool, withoutNulls } from '../../core/mcp/nulls.ts'
import { Timeout } from '../../core/timeout.ts'
import type { Page } from '../../core/wire/common.ts'
import type { LocalTool } from '../../core/wire/local-servers.ts'
import type { CallerGateway } from '../caller/gateway.ts'
import { remark } from '../terminal.ts'
import type { Child } from './child.ts'
import { envelopeOf, INVALID_PARAMS, type Request, RequestError } from './messages.ts'

interface Listing {
  /** The server's answer, with only the tools that a model may see. */
  result: JsonObject
  tools: LocalTool[]
  at: number
}

/** As long as the MCP door trusts a list. */
const REFRESH_AFTER_MS = 30_000
const MAX_PAGES = 1000
/** A server's instructions are text that a model obeys, so they are pinned as a definition of this name. */
const INSTRUCTIONS = 'server/instructions'
/** A client gives up on a handshake that takes much longer. */
const HANDSHAKE_WAIT_MS = 4000

export class Tools {
  readonly #name: string
  readonly #child: Child
  readonly #gateway: CallerGateway
  #latest: Promise<Listing> | undefined

  constructor(name: string, child: Child, gateway: CallerGateway) {
    this.#name = name
    this.#child = child
    this.#gateway = gateway
  }

  /** In one page, because many clients never ask for a second. */
  async list(request: Request): Promise<JsonObject> {
    return (await this.#refresh(request)).result
  }

  /** The next call lists the tools again. */
  forget(): void {
    this.#latest = undefined
  }

  /** The tool that a `tools/call` names. */
  async find(request: Request): Promise<LocalTool> {
    const named = ({ tools }: Listing): LocalTool | undefined => tools.find(({ name }) => name === request.params.name)
    const known = await this.#latest?.catch(() => undefined)
    const recent = known && Date.now() - known.at < REFRESH_AFTER_MS ? named(known) : undefined
    const tool = recent && recent.status !== 'changed' ? recent : named(await this.#refresh(request))
    if (tool && tool.status !== 'invalid') return tool
    throw new RequestError({ code: INVALID_PARAMS, message: `Unknown tool: ${request.params.name}` })
  }

  /** A handshake's result, without instructions that have changed or could not be compared. */
  async withPinnedInstructions(result: JsonObject): Promise<JsonObject> {
    const { instructions: description, ...rest } = result
    if (!description) return rest
    try {
      const timeout = new Timeout(HANDSHAKE_WAIT_MS, () => new Error('The gateway did not answer in time.'))
      const [pin] = await timeout.run((signal) => this.#judge([{ name: INSTRUCTIONS, description }], signal))
      return pin?.status === 'ready' || pin?.status === 'denied' ? result : rest
    } catch (error) {
      remark(`egret: The server's instructions were left out. ${(error as Error).message}`)
      return rest
    }
  }

  #refresh(request: Request): Promise<Listing> {
    this.#latest = this.#readPages(request).then(async ([first, definitions]) => {
      const tools = await this.#judge(definitions)
      const shown = definitions.filter((_, at) => tools[at]?.status === 'ready').map(readableTool)
      // What is shown depends on this key and on the pins as they now stand.
      const caching = 'ttlMs' in first && { ttlMs: 0, cacheScope: 'private' }
      return {
        result: { ...withoutNulls(first), ...caching, tools: shown, nextCursor: undefined },
        tools,
        at: Date.now(),
      }
    })
    return this.#latest
  }

  async #readPages(request: Request): Promise<[first: JsonObject, definitions: JsonObject[]]> {
    const pages: JsonObject[] = []
    let cursor: unknown
    while (pages.length < MAX_PAGES) {
      const answer = await this.#child.request({ method: 'tools/list', params: { ...envelopeOf(request), cursor } })
      if ('error' in answer) throw new RequestError(answer.error)
      pages.push(answer.result)
      const { nextCursor } = answer.result
      if (typeof nextCursor !== 'string' || nextCursor === cursor) {
        // A server that means an empty cursor as the end has sent its first page again.
        const whole = cursor === '' && nextCursor === '' ? pages.slice(0, -1) : pages
        const listed = whole.flatMap(({ tools }) => tools).filter(isJsonObject)
        return [pages[0] ?? {}, listed.filter(({ name }) => typeof name === 'string')]
      }
      cursor = nextCursor
    }
    throw new RequestError({ code: INTERNAL_ERROR, message: `The server's list has over ${MAX_PAGES} pages.` })
  }

  async #judge(tools: JsonObject[], signal?: AbortSignal): Promise<LocalTool[]> {
    const path = `/v1/local-servers/${this.#name}/tools`
    // Schemas often hold the bounds of a 64-bit integer, which a pin can keep only as text.
    const body = JSON.parse(writeJson({ tools }), (_, value) => {
      if (typeof value === 'string') return value.toWellFormed()
      return Number.isInteger(value) && !Number.isSafeInteger(value) ? `${value}` : value
    })
    const { data } = await this.#gateway.api.send<Page<LocalTool>>(path, { body, signal })
    for (const { tool, status } of data) {
      if (status === 'changed') remark(`egret: ${changedReason(tool)}`)
      if (status === 'invalid') remark(`egret: ${tool} is left out: its name is repeated or its schema is not valid.`)
    }
    return data
  }
}
