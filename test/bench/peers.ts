// What Egret is measured beside.
import { join } from 'node:path'
import { build } from 'esbuild'
import { startDevServer } from '../../src/cli/dev-server.ts'
import { type Door, MCP_HEADERS, mcpCall, plainCall } from './calls.ts'
import { type Call, post } from './load.ts'
import { type Child, startChild, until, withPid } from './processes.ts'
import { MCP_REVISION } from './workload.ts'

export interface Target {
  name: string
  pid: number
  doors: Partial<Record<Door, Call>>
  /** Only where calls leave work behind them. */
  delivered?(): Promise<void>
}

function proxyDoors(base: string): Record<Door, Call> {
  return {
    api: (session) => plainCall(`${base}/customer`, { 'egret-session': `api-${session}` }),
    mcp: (session) => mcpCall(`${base}/mcp`, { 'egret-session': `mcp-${session}` }),
  }
}

export function direct({ url, pid }: Child): Target {
  return { name: 'direct', pid, doors: proxyDoors(url) }
}

/** The floor takes Egret's compatibility date and queue settings, so that only the code differs. */
export async function startFloor(upstreamUrl: string) {
  const entryPoints = [join(import.meta.dirname, 'floor-worker.ts')]
  const built = await build({ entryPoints, bundle: true, write: false, format: 'esm', external: ['cloudflare:*'] })
  const adjust = ({ compatibilityDate, modulesRoot, queueConsumers }: any): any => {
    const { maxBatchSize, maxBatchTimeout } = queueConsumers['egret-evidence']
    return {
      compatibilityDate,
      modulesRoot,
      modules: [{ type: 'ESModule', path: join(modulesRoot, 'floor.js'), contents: built.outputFiles[0]!.text }],
      bindings: { UPSTREAM: upstreamUrl },
      durableObjects: {
        SESSION: { className: 'FloorSession', useSQLite: true },
        STORE: { className: 'FloorStore', useSQLite: true },
      },
      queueProducers: { QUEUE: 'records' },
      queueConsumers: { records: { maxBatchSize, maxBatchTimeout } },
    }
  }
  const { url, pid } = await withPid(() => startDevServer({ port: 0, vars: {}, onLog: console.error, adjust }))
  const doors = proxyDoors(`${url}/floor`)
  let calls = 0
  const counted = (call: Call) => (session: number) => call(session).then(() => calls++)
  const hasAll = async () => (await (await fetch(`${url}/size`)).json()) === 2 * calls
  const floor: Target = {
    name: 'floor',
    pid,
    doors: { api: counted(doors.api), mcp: counted(doors.mcp) },
    delivered: () => until('the floor has stored every record', hasAll),
  }
  const bare: Target = { name: 'bare proxy', pid, doors: proxyDoors(`${url}/bare`) }
  return { floor, bare }
}

export async function startPassthrough(upstreamUrl: string, sessions: number): Promise<Target> {
  const { url, pid } = await startChild('passthrough.ts', upstreamUrl)
  const params = { protocolVersion: MCP_REVISION, capabilities: {}, clientInfo: { name: 'bench', version: '1' } }
  const opened: Record<string, string>[] = []
  while (opened.length < sessions) {
    const reply = await post(`${url}/mcp`, MCP_HEADERS, { jsonrpc: '2.0', id: 0, method: 'initialize', params })
    const headers = { 'mcp-session-id': String(reply.headers['mcp-session-id']) }
    await post(`${url}/mcp`, { ...MCP_HEADERS, ...headers }, { jsonrpc: '2.0', method: 'notifications/initialized' })
    opened.push(headers)
  }
  const mcp: Call = (session) => mcpCall(`${url}/mcp`, opened[session]!)
  return { name: 'passthrough', pid, doors: { mcp } }
}
