// @civic/passthrough-mcp-server, as a process of its own. Its `start` binds every interface, so it is never called.
import { createHttpPassthroughProxy } from '@civic/passthrough-mcp-server'
import { serveOnLoopback } from './processes.ts'

const target = { transportType: 'httpStream', url: process.argv[2]! } as const
const proxy: any = await createHttpPassthroughProxy({ target, port: 0, autoStart: false })
serveOnLoopback(proxy.httpServer)
