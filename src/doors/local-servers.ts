// Pins for servers that callers run themselves. The caller reports the tools, and is told which it may show.
import { EgretError } from '../core/errors.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { LocalTool } from '../core/wire/local-servers.ts'
import { index } from '../outbound/mcp/lists.ts'
import { gateName } from '../outbound/mcp/names.ts'
import {
  catalogueName,
  type Definition,
  documentName,
  isHeld,
  LOCAL_PINS,
  observe,
  type PinnedServer,
  pinsOf,
  pinsVersion,
} from '../outbound/mcp/pins.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { changeTenant } from '../tenancy/tenants.ts'
import type { Visit } from './reach.ts'
import { isHidden } from './upstream-lists.ts'

type LocalVisit = Visit & { waitUntil: WaitUntil }

/** Any agent's key can add pins, and every isolate that serves the tenant holds them all. */
const MAX_SERVERS = 200
export const MAX_LOCAL_PINS_CHARS: number = 8 * 1024 * 1024

function localServer(env: Env, tenant: LeasedTenant, name: string): PinnedServer {
  const { local_servers: settings = {} } = tenant.config
  return { env, tenant, name, isLocal: true, config: (Object.hasOwn(settings, name) && settings[name]) || {} }
}

function pinnedServers(env: Env, tenant: LeasedTenant): PinnedServer[] {
  return Object.keys(tenant.documentHashes)
    .filter((document) => document.startsWith(LOCAL_PINS))
    .map((document) => localServer(env, tenant, document.slice(LOCAL_PINS.length)))
}

/** Those that have pins, and whose name no upstream has taken since. */
export function localServersOf(env: Env, tenant: LeasedTenant): PinnedServer[] {
  return pinnedServers(env, tenant).filter(({ name }) => !Object.hasOwn(tenant.config.upstreams, name))
}

function checkRoom(server: PinnedServer, listed: ReadonlyMap<string, Definition>): void {
  const pins = pinsOf(server)
  const news = [...listed].filter(([name, { hash }]) => {
    const pin = pins.get(name)
    return hash !== pin?.hash && hash !== pin?.changed?.hash
  })
  if (news.length === 0) return
  const others = pinnedServers(server.env, server.tenant).filter(({ name }) => name !== server.name)
  const kept = [news, [...pins], ...others.map((other) => [...pinsOf(other)])]
  if (others.length < MAX_SERVERS && JSON.stringify(kept).length <= MAX_LOCAL_PINS_CHARS) return
  const limit = `A tenant may pin ${MAX_SERVERS} local servers, of ${MAX_LOCAL_PINS_CHARS} characters in all.`
  throw new EgretError('too_large', 'too_many_pins', `${limit} Remove one with DELETE /v1/local-servers/{name}.`)
}

/** Pins what is new, and gives each definition's standing in the order that they came. */
export async function judgeTools(visit: LocalVisit, name: string, definitions: JsonObject[]): Promise<LocalTool[]> {
  const { env, tenant, caller, waitUntil } = visit
  if (Object.hasOwn(tenant.config.upstreams, name)) {
    const message = `"${name}" is the name of an upstream. Give the local server another, with --name.`
    throw new EgretError('conflict', 'name_taken', message, { param: 'name' })
  }
  const entries = index('tools', definitions)
  const asked = localServer(env, tenant, name)
  checkRoom(asked, entries)
  const server = { ...asked, tenant: await observe(asked, entries, waitUntil) }
  return definitions.map((definition) => {
    const own = gateName(String(definition.name))
    const names = { name: String(definition.name), tool: `${name}.${own}` }
    const listed = entries.get(own)
    if (listed?.definition !== definition) return { ...names, status: 'invalid' }
    if (isHeld(server, own, listed)) return { ...names, status: 'changed' }
    return { ...names, status: isHidden({ name: names.tool, target: server }, caller.name) ? 'denied' : 'ready' }
  })
}

export async function forgetServer(visit: LocalVisit, name: string): Promise<void> {
  const server = localServer(visit.env, visit.tenant, name)
  if (pinsVersion(server) === null) {
    throw new EgretError('not_found', 'local_server_not_found', `No local server "${name}" has pins.`, {
      param: 'name',
    })
  }
  const documents = { [documentName(server)]: null, [catalogueName(server)]: null }
  const events = [{ event: 'tools.unpinned', data: { upstream: name } }]
  await changeTenant(visit, (object) => object.putDocuments(visit.caller, { documents, events }))
}
