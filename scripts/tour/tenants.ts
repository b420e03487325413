// Creates the tour's tenants from the example files, and remembers their keys across restarts.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { LocalGateway } from '../../src/cli/local-gateway.ts'
import { readTenantFile } from '../../src/cli/tenant-file.ts'
import type { WindowView } from '../../src/core/wire/controls.ts'
import type { KeyView } from '../../src/core/wire/keys.ts'

const EXAMPLE_TOOL_PORT = 8788
const MEMORY_FILE = 'tour.json'
const ROLES = { agent: 'assistant', platform: 'backend', approver: 'approver', auditor: 'auditor', admin: 'admin' }

export type TourRole = keyof typeof ROLES

export interface TourTenant {
  slug: string
  url: string
  keys: Record<TourRole, string>
  /** What the user has changed, after which the tour's calls may rightly end otherwise. */
  changes: string[]
}

/** `applied` is the config as it was last written from here, so that a restart does not undo changes made since. */
type Remembered = Record<string, { keys: TourTenant['keys']; applied?: string }>

export async function request(url: string, key: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, { ...init, headers: { authorization: `Bearer ${key}`, ...init.headers } })
  if (!response.ok) throw new Error(`${new URL(url).pathname} answered ${response.status}: ${await response.text()}`)
  return response
}

function recall(stateDir: string): Remembered {
  const memory = join(stateDir, MEMORY_FILE)
  return existsSync(memory) ? JSON.parse(readFileSync(memory, 'utf8')) : {}
}

/** The port that the tenants' files were written with, which a file that the user made from one still names. */
export function lastToolPort(stateDir: string): number {
  return Number(/127\.0\.0\.1:(\d+)/.exec(recall(stateDir).acme?.applied ?? '')?.[1] ?? EXAMPLE_TOOL_PORT)
}

/** Writes the example only where there is no tenant, or where its file is still the one that was written here. */
export async function ensureTenant(
  gateway: LocalGateway,
  stateDir: string,
  slug: string,
  toolPort: number,
): Promise<TourTenant> {
  const remembered = recall(stateDir)
  const url = `${gateway.url}/t/${slug}`
  const asOperator = (path: string, init?: RequestInit): Promise<Response> =>
    request(url + path, gateway.operatorKey, init)

  const { file } = readTenantFile(join(import.meta.dirname, `../../examples/${slug}.yaml`))
  const example = JSON.stringify(file).replaceAll(`127.0.0.1:${EXAMPLE_TOOL_PORT}`, `127.0.0.1:${toolPort}`)
  const current = await asOperator('/v1/config').catch(() => undefined)
  const known = current && remembered[slug]
  const isUsersFile =
    current !== undefined && !isDeepStrictEqual(await current.json(), JSON.parse(known?.applied ?? 'null'))
  if (!isUsersFile && known?.applied !== example) {
    const etag = current?.headers.get('etag')
    const headers: HeadersInit = etag ? { 'if-match': etag } : { 'if-none-match': '*' }
    await asOperator('/v1/config', { method: 'PUT', headers, body: example })
  }

  const keys = { ...known?.keys } as TourTenant['keys']
  for (const [role, name] of Object.entries(ROLES) as [TourRole, string][]) {
    keys[role] ??= (
      await (await asOperator('/v1/keys', { method: 'POST', body: JSON.stringify({ role, name }) })).json()
    ).key
  }
  const memory: Remembered = { ...remembered, [slug]: { keys, applied: isUsersFile ? known?.applied : example } }
  writeFileSync(join(stateDir, MEMORY_FILE), JSON.stringify(memory), { mode: 0o600 })
  const changes = [...(isUsersFile ? ['a tenant file of your own'] : []), ...(await controlsInForce(asOperator))]
  return { slug, url, keys, changes }
}

async function controlsInForce(get: (path: string) => Promise<Response>): Promise<string[]> {
  const list = async <Item>(name: string): Promise<Item[]> => (await (await get(`/v1/${name}`)).json()).data
  const windows = [...(await list<WindowView>('shadow')), ...(await list<WindowView>('break-glass'))]
  const isTourKey = ({ role, name }: KeyView): boolean => ROLES[role as TourRole] === name
  const controls = {
    'a stop': (await list('stops')).length > 0,
    'an open window': windows.some(({ ended_at, ends_at }) => ended_at === null && Date.parse(ends_at) > Date.now()),
    'a standing approval': (await list('remembered')).length > 0,
    'a revoked key of the tour': (await list<KeyView>('keys')).some((key) => isTourKey(key) && key.revoked_at !== null),
  }
  return Object.entries(controls).flatMap(([what, isInForce]) => (isInForce ? what : []))
}
