// A tool's description is text that a model obeys. Each definition is pinned when it is first seen, and one that
// changes later is held until an admin accepts it.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import type { ToolSignals } from '../../core/policy/catalogue.ts'
import { type Author, SYSTEM } from '../../tenancy/caller.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { CATALOGUE_SOURCE } from '../../tenancy/publish.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import type { AdminEvent } from '../../tenancy/tenant-store.ts'
import { changeTenant, tenantById } from '../../tenancy/tenants.ts'
import type { Target } from '../target.ts'

/** An upstream, or a local server: one that a caller runs, and whose tools it reports. */
export interface PinnedServer extends Pick<Target, 'env' | 'tenant' | 'name'> {
  config: Pick<Target['config'], 'pin' | 'trusted' | 'user_oauth'>
  isLocal?: true
}

type PinsOwner = Pick<PinnedServer, 'tenant' | 'name' | 'isLocal'>

export interface Definition {
  hash: Digest
  definition: JsonObject
  /** In one principal's list: it differs from their own pin. */
  differsForUser?: boolean
}

export interface Pin extends Definition {
  /** What the server now says instead. */
  changed?: Definition
}

/** By the tool's name at the gate, without its upstream's. */
type Pins = ReadonlyMap<string, Pin>

interface PinsDocument {
  v: 1
  tools: [name: string, pin: Pin][]
}

type Revise = (pins: Map<string, Pin>) => AdminEvent[]

/** Pins outlive their tools, so that a tool cannot shed its pin by leaving for a while. */
const MAX_PINS = 10_000
const MAX_PINS_CHARS = 16 * 1024 * 1024
const MAX_NAMED_CHANGES = 50
const ATTEMPTS = 4

const NO_PINS: PinsDocument = { v: 1, tools: [] }
const indexes = new WeakMap<PinsDocument, Pins>()

/** Local servers' pins are kept apart, so that what an agent reports never becomes an upstream's pin. */
export const LOCAL_PINS = 'local-pins/'

export const documentName = ({ name, isLocal }: PinsOwner): string => `${isLocal ? LOCAL_PINS : 'pins/'}${name}`
export const catalogueName = ({ name, isLocal }: PinsOwner): string =>
  `${CATALOGUE_SOURCE}${isLocal ? 'local' : 'upstream'}/${name}`

export function pinsVersion(server: PinsOwner): Digest | null {
  return server.tenant.documentHashes[documentName(server)] ?? null
}

export function pinsOf(server: PinsOwner): Pins {
  const document = server.tenant.document<PinsDocument>(documentName(server)) ?? NO_PINS
  const pins = indexes.get(document) ?? new Map(document.tools)
  indexes.set(document, pins)
  return pins
}

export const acceptedName = ({ name }: PinsOwner): string => `accepted/${name}`

/** Where pins are each principal's: the changed definitions that an admin has accepted for all of them. */
export function acceptedHashes(server: PinsOwner): ReadonlySet<Digest> {
  return new Set(server.tenant.document<{ v: 1; hashes: Digest[] }>(acceptedName(server))?.hashes)
}

export function isHeld(target: PinnedServer, tool: string, { hash, differsForUser }: Definition): boolean {
  if (target.config.pin === false) return false
  if (target.config.user_oauth) return differsForUser === true && !acceptedHashes(target).has(hash)
  const pin = pinsOf(target).get(tool)
  return pin?.hash !== hash || pin.changed !== undefined
}

/** Records what a listing shows, and returns the tenant that knows of it. */
export async function observe(
  target: PinnedServer,
  listed: ReadonlyMap<string, Definition>,
  waitUntil: WaitUntil,
): Promise<LeasedTenant> {
  const { name: upstream, config } = target
  // An unpinned server's definitions are kept only for the annotations of a trusted one.
  if (config.pin === false && !config.trusted) return target.tenant
  return revise(target, SYSTEM, waitUntil, (pins) => {
    const added: [string, Digest][] = []
    const changes: AdminEvent[] = []
    for (const [name, { hash, definition }] of listed) {
      const pin = pins.get(name)
      if (hash === (pin?.changed ?? pin)?.hash && !(pin?.changed && config.pin === false)) continue
      const isNews = pin !== undefined && pin.hash !== hash && config.pin !== false
      pins.set(name, isNews ? { ...pin, changed: { hash, definition } } : { hash, definition })
      if (pin === undefined) added.push([name, hash])
      else changes.push(changeEvent(hash === pin.hash ? 'tool.restored' : 'tool.changed', upstream, name, pin, hash))
    }
    const pinned = { event: 'tools.pinned', data: { upstream, count: added.length, hashes: hashCanonical(added) } }
    return [...(added.length > 0 ? [pinned] : []), ...summarised(changes, 'tools.changed', upstream)]
  })
}

/** The hashes of the definitions that an admin has read, by tool, so that a later change is not accepted unseen. */
export type Acceptance = ReadonlyMap<string, Digest>

/** Each upstream's pins are written apart, so all are checked before any is. */
export async function accept(
  accepted: [PinnedServer, Acceptance][],
  author: Author,
  waitUntil: WaitUntil,
): Promise<void> {
  for (const [target, hashes] of accepted) repin(target.name, new Map(pinsOf(target)), hashes)
  for (const [target, hashes] of accepted)
    await revise(target, author, waitUntil, (pins) => repin(target.name, pins, hashes))
}

export function noSuchChange(upstream: string, name: string): EgretError {
  const message = `${upstream}.${name} has no change with this hash. List the changes again.`
  return new EgretError('conflict', 'no_such_change', message, { param: 'tools' })
}

function repin(upstream: string, pins: Map<string, Pin>, hashes: Acceptance): AdminEvent[] {
  const changes = [...hashes].flatMap(([name, hash]) => {
    const pin = pins.get(name)
    if (pin?.hash === hash && !pin.changed) return []
    if (pin?.changed?.hash !== hash) {
      throw noSuchChange(upstream, name)
    }
    pins.set(name, pin.changed)
    return [changeEvent('tool.accepted', upstream, name, pin, hash)]
  })
  return summarised(changes, 'tools.accepted', upstream)
}

export function changeEvent(event: string, upstream: string, name: string, pin: Pin, hash: Digest): AdminEvent {
  return { event, data: { tool: `${upstream}.${name}`, pinned: pin.hash, definition: hash } }
}

/** One commit holds only so many records. */
export function summarised(changes: AdminEvent[], event: string, upstream: string): AdminEvent[] {
  if (changes.length <= MAX_NAMED_CHANGES) return changes
  return [{ event, data: { upstream, count: changes.length, hashes: hashCanonical(changes) } }]
}

async function revise(
  target: PinnedServer,
  author: Author,
  waitUntil: WaitUntil,
  change: Revise,
): Promise<LeasedTenant> {
  const { env } = target
  let { tenant } = target
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const pins = new Map(pinsOf({ ...target, tenant }))
    const events = change(pins)
    if (events.length === 0) return tenant
    const write = {
      documents: documentsOf(target, pins),
      events,
      expect: { [documentName(target)]: pinsVersion({ ...target, tenant }) },
    }
    const lease = await changeTenant({ env, tenant, waitUntil }, (object) =>
      object.putDocuments(author, write).catch((error: unknown) => {
        if (!(error instanceof EgretError && error.code === 'document_changed')) throw error
      }),
    )
    tenant = await tenantById(env, tenant.id, { minVersion: lease?.version, waitUntil })
    if (lease) return tenant
  }
  throw new EgretError('unavailable', 'pins_busy', 'The pinned definitions kept changing.', { retryAfterSeconds: 1 })
}

function documentsOf(server: PinsOwner, pins: Pins): Record<string, object> {
  const { name: upstream, isLocal: local } = server
  const document: PinsDocument = { v: 1, tools: [...pins] }
  if (pins.size > MAX_PINS || JSON.stringify(document).length > MAX_PINS_CHARS) {
    const message = `An upstream may have ${MAX_PINS} pinned definitions, of ${MAX_PINS_CHARS} characters in all.`
    throw new EgretError('too_large', 'too_many_pins', message)
  }
  const tools = document.tools
    .map(([name, { definition }]) => ({ name: `${upstream}.${name}`, signals: signalsOf(definition.annotations) }))
    .filter(({ signals }) => Object.keys(signals).length > 0)
  return { [documentName(server)]: document, [catalogueName(server)]: { v: 1, upstream, local, tools } }
}

/** Only hints that a server states count. MCP's defaults would call every unmarked tool destructive. */
function signalsOf(annotations: unknown): ToolSignals {
  if (!isJsonObject(annotations)) return {}
  if (annotations.readOnlyHint === true) return { op: 'read' }
  return {
    ...(annotations.destructiveHint === true && { reversibility: 'terminal' }),
    ...(annotations.openWorldHint === false && { destination: 'internal' }),
  }
}
