import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'

/** Listens on a free loopback port. */
export async function listen(handle: (request: IncomingMessage, response: ServerResponse) => unknown) {
  // A call that meets the closing of an idle connection ends `unknown`, which a busy machine makes likely.
  const server = createServer({ keepAliveTimeout: 0 }, handle)
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve))
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections()),
  }
}

// Each test process has its own ports, below those that the system gives out, so a free one stays free until it is used.
let nextPort = 20_000 + 500 * Number(process.env.VITEST_POOL_ID ?? 0)

/** For a server that must be told its port, or that starts again on the same one. */
export async function freePort(): Promise<number> {
  const port = nextPort++
  const probe = createServer().listen(port, '127.0.0.1')
  try {
    await once(probe, 'listening')
  } catch (error: any) {
    if (error.code === 'EADDRINUSE') return freePort()
    throw error
  }
  await once(probe.close(), 'close')
  return port
}

export interface Received {
  method: string
  path: string
  headers: IncomingMessage['headers']
  body: string
}

/** A server that keeps what it is sent, and answers with a `Response` or a JSON value (by default, an echo). */
export async function recordingServer(answer: (request: Received) => unknown = ({ body }) => JSON.parse(body || '{}')) {
  const received: Received[] = []
  const server = await listen(async (request, response) => {
    const seen = { method: request.method!, path: request.url!, headers: request.headers, body: await text(request) }
    received.push(seen)
    const given = await answer(seen)
    const reply = given instanceof Response ? given : Response.json(given)
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(Buffer.from(await reply.arrayBuffer()))
  })
  return { ...server, received }
}
