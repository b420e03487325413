// What this isolate knows of MCP servers' lists. A list may differ by credential and by what the client can do.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import { MINUTE, SECOND } from '../../core/duration.ts'
import { replaceExactNumbers } from '../../core/json/exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { withoutNulls } from '../../core/mcp/nulls.ts'
import { toolFilter } from '../../core/policy/tool-filter.ts'
import type { InputKind } from '../../gate/upstream.ts'
import type { Env } from '../../platform/env.ts'
import { MEMORY_BUDGET } from '../../platform/memory.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { withConnectionLimit } from '../connections.ts'
import type { Credentials } from '../credentials.ts'
import { breakerOf, type Target } from '../target.ts'
import { observeForUser } from '../user-oauth/user-tools.ts'
import { type MirroredArgument, mirroredArguments } from './headers.ts'
import { fetchList, LISTS, type ListKind } from './listing.ts'
import { gateName } from './names.ts'
import { type Definition, observe, pinsVersion } from './pins.ts'

export interface Listed extends Definition {
  mirrored: MirroredArgument[]
  /** With its long numbers as the server wrote them. In `definition`, which is pinned and checked, they are doubles. */
  exact?: JsonObject
}

export interface Listing {
  /** Tools by their name at the gate, and all else by its own name or URI. */
  entries: ReadonlyMap<string, Listed>
  fetchedAt: number
  /** When a request last set out to fetch it again. */
  triedAt: number
  /** The pins that it was compared with. */
  pins: Digest | null
  tenantVersion: number
}

export interface Lister {
  target: Target
  credentials: Credentials
  inputs: readonly InputKind[]
}

const REFRESH_AFTER_MS = 30 * SECOND
const USABLE_MS = 5 * MINUTE
/** How often a name that is missing or held may send the gateway back to the server. */
const RECHECK_AFTER_MS = SECOND
/** In characters. A parsed list takes about three bytes for each. */
const CAPACITY = MEMORY_BUDGET.lists / 3

const listings = new BoundedMap<Listing>(CAPACITY)

const readables = new WeakMap<JsonObject, JsonObject>()

/** A definition without its nulls. It is pinned as it came, so that this reading can change and no pin with it. */
export function readable(definition: JsonObject): JsonObject {
  const known = readables.get(definition) ?? withoutNulls(definition)
  readables.set(definition, known)
  return known
}

function keyOf({ credentials, inputs, target }: Lister, kind: ListKind): string {
  const { pin, trusted, revision } = target.config
  return `${kind} ${inputs} ${pin} ${trusted} ${revision} ${toolFilter(target).id} ${credentials.identity}`
}

/** One tool that clients could not read must not cost them the whole list, so it is left out. */
function listedTool(exact: JsonObject): Listed | undefined {
  const definition = replaceExactNumbers(exact, Number)
  const inputSchema = definition.inputSchema ?? undefined
  const isObjectSchema = isJsonObject(inputSchema) && (inputSchema.type ?? 'object') === 'object'
  const mirrored = inputSchema === undefined || isObjectSchema ? mirroredArguments(inputSchema) : null
  try {
    return mirrored ? { definition, hash: hashCanonical(definition), mirrored, exact } : undefined
  } catch {
    return undefined
  }
}

export function index(kind: ListKind, items: JsonObject[]): Map<string, Listed> {
  const entries = new Map<string, Listed>()
  for (const definition of items) {
    const name = String(definition[LISTS[kind].key])
    const key = kind === 'tools' ? gateName(name) : name
    const listed = kind === 'tools' ? listedTool(definition) : { definition, hash: '', mirrored: [] }
    if (listed && !entries.has(key)) entries.set(key, listed)
  }
  return entries
}

/** Belongs to one object or one request, since a fetch that is under way cannot be shared beyond it. */
export class Lists {
  readonly #waitUntil: WaitUntil
  readonly #fetching = new Map<string, Promise<Listing>>()
  #env: Env | undefined

  constructor(waitUntil: WaitUntil) {
    this.#waitUntil = waitUntil
  }

  /** Asks the server now, and pins the tools that it lists. */
  fresh(lister: Lister, kind: ListKind): Promise<Listing> {
    const key = keyOf(lister, kind)
    const running = this.#fetching.get(key) ?? this.#fetch(lister, kind, key).finally(() => this.#fetching.delete(key))
    this.#fetching.set(key, running)
    return running
  }

  /** The list as last seen, unless it is old or lacks what `serves` looks for. */
  async recent(lister: Lister, kind: ListKind, serves: (listing: Listing) => boolean = () => true): Promise<Listing> {
    const known = listings.get(keyOf(lister, kind))
    if (!known) return this.fresh(lister, kind)
    const sinceTried = Date.now() - known.triedAt
    if (!serves(known)) {
      const isRecheckDue = sinceTried >= RECHECK_AFTER_MS || known.pins !== pinsVersion(lister.target)
      if (!isRecheckDue) return known
    } else if (sinceTried < REFRESH_AFTER_MS || !breakerOf(lister.target).isHealthy) {
      return known
    }
    known.triedAt = Date.now()
    const renewed = this.fresh(lister, kind).catch(() => known)
    if (!serves(known) || Date.now() - known.fetchedAt > USABLE_MS) return renewed
    this.#waitUntil(renewed)
    return known
  }

  /** The target, in a version of its tenant that has the listing's pins. */
  async caughtUp(target: Target, { tenantVersion: minVersion }: Listing): Promise<Target> {
    if (target.tenant.version >= minVersion) return target
    return {
      ...target,
      tenant: await tenantById(target.env, target.tenant.id, { minVersion, waitUntil: this.#waitUntil }),
    }
  }

  async #fetch({ target, credentials, inputs }: Lister, kind: ListKind, key: string): Promise<Listing> {
    this.#env ??= withConnectionLimit(target.env)
    const limited = { ...target, env: this.#env }
    const { items, chars } = await credentials.renewing(() => fetchList(limited, credentials, kind, inputs))
    const isKept = ({ name }: JsonObject): boolean => toolFilter(target).keeps(String(name), gateName(String(name)))
    const entries = index(kind, kind === 'tools' ? items.filter(isKept) : items)
    const { userToken } = credentials
    const pin = (): Promise<Target['tenant']> =>
      userToken
        ? observeForUser(target, userToken, entries, this.#waitUntil)
        : observe(target, entries, this.#waitUntil)
    const tenant = kind === 'tools' ? await pin() : target.tenant
    const pins = pinsVersion({ tenant, name: target.name })
    const listing = { entries, fetchedAt: Date.now(), triedAt: Date.now(), pins, tenantVersion: tenant.version }
    listings.set(key, listing, chars + key.length)
    return listing
  }
}
