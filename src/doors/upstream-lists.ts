// What a caller is shown of a tenant's upstreams, on any door.

import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { JsonObject } from '../core/json/value.ts'
import { alwaysDenies } from '../core/policy/advice.ts'
import { toolFilter } from '../core/policy/tool-filter.ts'
import { maskedDefinition } from '../core/sensitive/redaction.ts'
import { windowFor } from '../gate/tenant.ts'
import type { InputKind } from '../gate/upstream.ts'
import { Credentials } from '../outbound/credentials.ts'
import { shownInputSchema } from '../outbound/http-schema.ts'
import type { ListKind } from '../outbound/mcp/listing.ts'
import { index, type Lister, type Listing, Lists, readable } from '../outbound/mcp/lists.ts'
import { isHeld } from '../outbound/mcp/pins.ts'
import type { Target } from '../outbound/target.ts'
import { NotConnectedError } from '../outbound/user-oauth/user-token.ts'
import { connectTool } from '../outbound/user-oauth/user-tools.ts'
import { hasRole } from '../tenancy/caller.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { reachSession, type Visit } from './reach.ts'

export interface ShownTool {
  /** Its name at the gate: the upstream's, a dot, and its own. */
  name: string
  /** In the version of the tenant that has this tool's pin. */
  target: Target
  /** As MCP writes a tool. */
  definition: JsonObject
  hash?: Digest
}

export interface Gathered<Item> {
  items: Item[]
  unavailable: { upstream: string; code: string; message: string }[]
}

/** `fresh` asks the server. A function takes the last list, if it passes that test. */
export type Freshness = 'fresh' | ((listing: Listing) => boolean)

/** Asks every upstream at once. One that fails costs only its own items. */
export async function gather<Item>(
  targets: readonly Target[],
  read: (target: Target) => Promise<Item[]>,
): Promise<Gathered<Item>> {
  const unavailable: Gathered<Item>['unavailable'] = []
  const lists = targets.map((target) =>
    read(target).catch((error: unknown) => {
      if (!(error instanceof EgretError)) throw error
      unavailable.push({ upstream: target.name, code: error.code, message: error.message })
      return []
    }),
  )
  return { items: (await Promise.all(lists)).flat(), unavailable }
}

/** One request's view of the upstreams' lists, under its session's credentials. */
export class UpstreamLists {
  readonly #visit: Visit
  readonly #session: string | undefined
  readonly #inputs: readonly InputKind[]
  readonly #lists: Lists
  #principal: Promise<string | undefined> | undefined
  #secrets: Promise<Record<string, string>> | undefined

  constructor(visit: Visit & { waitUntil: WaitUntil }, session?: string, inputs: readonly InputKind[] = []) {
    this.#visit = visit
    this.#session = session ?? visit.caller.session?.id
    this.#inputs = inputs
    this.#lists = new Lists(visit.waitUntil)
  }

  /** Lists as this principal, for a caller that may name one. */
  forPrincipal(ref: string | undefined): this {
    if (ref === undefined) return this
    const { caller } = this.#visit
    if (caller.session || (caller.principal?.ref ?? ref) !== ref) {
      const message = 'This credential is bound to its own principal.'
      throw new EgretError('permission', 'principal_forbidden', message, { param: 'principal' })
    }
    this.#principal = Promise.resolve(ref)
    return this
  }

  /** Until the principal has connected an upstream that needs it, its only tool is the one that gives the link. */
  async listing(target: Target, kind: ListKind, freshness: Freshness): Promise<Listing> {
    try {
      const lister = await this.lister(target)
      return await (freshness === 'fresh'
        ? this.#lists.fresh(lister, kind)
        : this.#lists.recent(lister, kind, freshness))
    } catch (error) {
      if (!(error instanceof NotConnectedError && error.answer.connectPath)) throw error
      const entries = index(kind, kind === 'tools' ? [connectTool(target)] : [])
      return { entries, fetchedAt: Date.now(), triedAt: Date.now(), pins: null, tenantVersion: target.tenant.version }
    }
  }

  async lister(target: Target): Promise<Lister> {
    const credentials = await Credentials.of(target, {
      secrets: await this.#sessionSecrets(target),
      principal: target.config.user_oauth && (await this.#sessionPrincipal()),
      subjectToken: this.#visit.caller.subjectToken,
    })
    const isInspected = hasRole(this.#visit.caller, ['admin'])
    return { target: { ...target, isInspected }, credentials, inputs: this.#inputs }
  }

  /** The tools that `agent` could call: none that is held, and none that the policy always denies. */
  async tools(target: Target, agent: string, freshness: Freshness): Promise<ShownTool[]> {
    return (await this.allTools(target, freshness)).filter((tool) => !isHidden(tool, agent))
  }

  /** Hidden ones too. */
  async allTools(target: Target, freshness: Freshness): Promise<ShownTool[]> {
    return target.config.mcp ? this.#mcpTools(target, freshness) : httpTools(target)
  }

  async #mcpTools(asked: Target, freshness: Freshness): Promise<ShownTool[]> {
    const listing = await this.listing(asked, 'tools', freshness)
    const target = await this.#lists.caughtUp(asked, listing)
    return [...listing.entries]
      .filter(([name, listed]) => !isHeld(target, name, listed))
      .map(([name, { definition: pinned, exact = pinned, hash }]) => {
        const definition = readable(exact)
        const inputSchema = { type: 'object', ...(definition.inputSchema as JsonObject | undefined) }
        const tool = `${target.name}.${name}`
        const shown = maskedDefinition(target.tenant.config.redact, tool, { ...definition, inputSchema })
        return { name: tool, target, definition: shown, hash }
      })
  }

  async #sessionPrincipal(): Promise<string | undefined> {
    const own = this.#visit.caller.principal?.ref
    if (own !== undefined || this.#session === undefined) return own ?? this.#principal
    const { gate, actor, session } = reachSession(this.#visit, { id: this.#session })
    this.#principal ??= gate.principal(actor, session)
    return this.#principal
  }

  async #sessionSecrets({ config: { headers = {} } }: Target): Promise<Record<string, string>> {
    const mayUseThem = Object.values(headers).some((value) => typeof value !== 'string' && value.from !== 'tenant')
    if (this.#session === undefined || !mayUseThem) return {}
    const { gate, actor, session } = reachSession(this.#visit, { id: this.#session })
    this.#secrets ??= gate.secrets(actor, session)
    return this.#secrets
  }
}

/** Whether the policy always denies the tool. While a window is open it refuses nothing, so it hides nothing. */
export function isHidden({ name, target }: { name: string; target: Pick<Target, 'tenant'> }, agent: string): boolean {
  const { tenant } = target
  return !windowFor(tenant, agent, Date.now()) && alwaysDenies(tenant.policy, tenant.catalogue, name, agent)
}

function httpTools(target: Target): ShownTool[] {
  const tools = Object.entries(target.config.tools ?? {}).filter(([name]) => toolFilter(target).keeps(name))
  return tools.map(([name, tool]) => ({
    name: `${target.name}.${name}`,
    target,
    // A search reads few of the schemas, and copying them all is most of what a list costs.
    definition: {
      name,
      description: tool.description,
      get inputSchema(): JsonObject {
        return shownInputSchema(tool)
      },
    },
  }))
}
