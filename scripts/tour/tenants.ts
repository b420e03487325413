// Creates the tour's tenants from the example files, and remembers their keys across restarts.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { LocalGateway } from '../../src/cli/local-gateway.ts'
import { readTenantFile } from '../../src/cli/tenant-file.ts'

export const EXAMPLE_TOOL_PORT = 8788
const ROLES = { agent: 'assistant', platform: 'backend', approver: 'approver', auditor: 'auditor', admin: 'admin' }

export type TourRole = keyof typeof ROLES

export interface TourTenant {
  slug: string
  url: string
  keys: Record<TourRole, string>
}

/** `applied` is the config as it was last written, so that a restart does not undo changes made since. */
type Remembered = Record<string, { keys: TourTenant['keys']; applied: string }>

export async function request(url: string, key: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, { ...init, headers: { authorization: `Bearer ${key}`, ...init.headers } })
  if (!response.ok) throw new Error(`${new URL(url).pathname} answered ${response.status}: ${await response.text()}`)
  return response
}

export async function ensureTenant(
  gateway: LocalGateway,
  stateDir: string,
  slug: string,
  toolPort: number,
): Promise<TourTenant> {
  const memory = join(stateDir, 'tour.json')
  const remembered: Remembered = existsSync(memory) ? JSON.parse(readFileSync(memory, 'utf8')) : {}
  const url = `${gateway.url}/t/${slug}`
  const asOperator = (method: string, path: string, body?: string): Promise<Response> =>
    request(url + path, gateway.operatorKey, { method, body })

  const { file } = readTenantFile(join(import.meta.dirname, `../../examples/${slug}.yaml`))
  const config = JSON.stringify(file).replaceAll(`127.0.0.1:${EXAMPLE_TOOL_PORT}`, `127.0.0.1:${toolPort}`)
  const exists = await asOperator('GET', '/v1/config').then(Boolean, () => false)
  const known = exists ? remembered[slug] : undefined
  if (known?.applied !== config) await asOperator('PUT', '/v1/config', config)

  const keys = { ...known?.keys } as TourTenant['keys']
  for (const [role, name] of Object.entries(ROLES) as [TourRole, string][]) {
    keys[role] ??= (await (await asOperator('POST', '/v1/keys', JSON.stringify({ role, name }))).json()).key
  }
  writeFileSync(memory, JSON.stringify({ ...remembered, [slug]: { keys, applied: config } }), { mode: 0o600 })
  return { slug, url, keys }
}
