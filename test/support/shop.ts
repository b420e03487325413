import { afterAll, beforeAll } from 'vitest'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'
import { type Client, type Gateway, ok, startGateway } from './gateway.ts'
import { type Received, recordingServer } from './http-server.ts'
import { shopConfig } from './shop-config.ts'

/** Starts one gateway for a test file, and gives each test its own tenant and upstream. */
export function useShops(options: Partial<DevServerOptions> = {}) {
  let gateway: Gateway
  const servers: { close(): Promise<void> }[] = []
  beforeAll(async () => {
    gateway = await startGateway(options)
  })
  afterAll(async () => {
    await gateway.close()
    await Promise.all(servers.map((server) => server.close()))
  })
  const serve = async (answer?: (request: Received) => unknown) => {
    const server = await recordingServer(answer)
    servers.push(server)
    return server
  }
  const openShop = async (extras: object = {}, answer?: (request: Received) => unknown) => {
    const upstream = await serve(answer)
    const tenant = await gateway.tenant(shopConfig(upstream.url, extras))
    const reconfigure = (changed: object) => ok(tenant.admin.put('/v1/config', shopConfig(upstream.url, changed)))
    return { ...tenant, gateway, upstream, reconfigure }
  }
  return Object.assign(openShop, { serve })
}

/** Submits a call that must be decided, and returns its action. */
export function act(client: Client, tool: string, more: object = {}, key?: string) {
  return ok(
    client.post('/v1/actions', { tool: `shop.${tool}`, args: {}, ...more }, key ? { 'idempotency-key': key } : {}),
  )
}

export const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)))

export const errorOf = async (answer: Promise<{ status: number; body: any }>) => {
  const { status, body } = await answer
  return [status, body.error?.code, body.error?.param].filter((part) => part !== undefined).join(' ')
}
