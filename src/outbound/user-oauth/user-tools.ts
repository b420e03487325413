// The tools of an MCP server that lists them for each user, as an isolate sees them.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { Author } from '../../tenancy/caller.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import {
  type Acceptance,
  acceptedHashes,
  acceptedName,
  changeEvent,
  type Definition,
  isHeld,
  noSuchChange,
  observe,
  type Pin,
  summarised,
} from '../mcp/pins.ts'
import type { Target } from '../target.ts'
import { allShards, connectionsOf } from './client.ts'
import type { UserToken } from './user-token.ts'

/** Stands in for a server's tools until the user has connected, so that a model has something to call. */
export const CONNECT_TOOL = 'get_connection'

const MAX_ACCEPTED = 5000
const HINTS = ['readOnlyHint', 'destructiveHint', 'openWorldHint']

/** What each connection's last list was found to be. */
const judged = new BoundedMap<{ list: Digest; changed: string[] }>(20_000)

export function connectTool({ name }: Target): JsonObject {
  const description = `Gets the link with which the user connects their "${name}" account. Its tools are listed once they have.`
  return { name: CONNECT_TOOL, description, inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }
}

/** Compares a list with its principal's pins, marks the tools that differ, and gives the tenant that knows of it. */
export async function observeForUser(
  target: Target,
  token: UserToken,
  entries: ReadonlyMap<string, Definition>,
  waitUntil: WaitUntil,
): Promise<LeasedTenant> {
  if (target.config.pin !== false) {
    const changed = new Set(await changedAmong(target, token, entries))
    for (const [name, listed] of entries) listed.differsForUser = changed.has(name)
  }
  if (!target.config.trusted) return target.tenant
  // The catalogue is the tenant's, and learns nothing of a user's tools but their names and hints.
  const hinted = [...entries].filter(([name, listed]) => !isHeld(target, name, listed)).map(hintsOf)
  return observe({ ...target, config: { pin: false, trusted: true } }, new Map(hinted), waitUntil)
}

function hintsOf([name, { definition }]: [string, Definition]): [string, Definition] {
  const hints = HINTS.map((hint) => [hint, Object(definition.annotations)[hint]])
  const bare = { annotations: Object.fromEntries(hints.filter(([, value]) => typeof value === 'boolean')) }
  return [name, { hash: hashCanonical(bare), definition: bare }]
}

async function changedAmong(
  target: Target,
  { principal, access: { connection } }: UserToken,
  entries: ReadonlyMap<string, Definition>,
): Promise<string[]> {
  const list = hashCanonical(Array.from(entries.values(), ({ hash }) => hash))
  const last = judged.get(connection)
  if (last?.list === list) return last.changed
  const listed = Array.from(entries, ([name, { hash, definition }]): [string, Definition] => [
    name,
    { hash, definition },
  ])
  const changed = await connectionsOf(target, principal).observeTools(target.name, principal, listed)
  judged.set(connection, { list, changed }, 1 + changed.length)
  return changed
}

/** Each changed definition that some principal has met, once. */
export async function changesAmongUsers(target: Target): Promise<[name: string, pin: Pin][]> {
  const found = await Promise.all(allShards(target).map((shard) => shard.toolChanges(target.name)))
  return [...new Map(found.flat().map((named) => [named[1].changed?.hash, named])).values()]
}

/** Checks that each is a change which someone has met, and gives the step that accepts them for every principal. */
export async function prepareAcceptance(
  target: Target,
  hashes: Acceptance,
): Promise<(author: Author, waitUntil: WaitUntil) => Promise<unknown>> {
  const { env, tenant, name: upstream } = target
  const [changes, accepted] = [await changesAmongUsers(target), acceptedHashes(target)]
  const events = [...hashes]
    .filter(([, hash]) => !accepted.has(hash))
    .map(([name, hash]) => {
      const [, pin] = changes.find(([tool, { changed }]) => tool === name && changed?.hash === hash) ?? []
      if (!pin) throw noSuchChange(upstream, name)
      return changeEvent('tool.accepted', upstream, name, pin, hash)
    })
  const name = acceptedName(target)
  const write = {
    documents: { [name]: { v: 1, hashes: [...new Set([...accepted, ...hashes.values()])].slice(-MAX_ACCEPTED) } },
    expect: { [name]: tenant.documentHashes[name] ?? null },
    events: summarised(events, 'tools.accepted', upstream),
  }
  return (author, waitUntil) => changeTenant({ env, tenant, waitUntil }, (object) => object.putDocuments(author, write))
}

/** What the stand-in tool says once the user has connected. */
export function connectedResult({ name }: Target): JsonObject {
  const text = `The user's "${name}" account is connected. List the tools again to get its tools.`
  return { content: [{ type: 'text', text }] }
}
