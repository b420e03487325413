// `egret mcp`: starts the server, relays until either side ends, and leaves no call unreported.
import { SECOND } from '../../core/duration.ts'
import { within } from '../../core/timeout.ts'
import { CallerGateway, REQUEST_TIMEOUT_MS } from '../caller/gateway.ts'
import type { ConnectionOptions } from '../options.ts'
import { remark } from '../terminal.ts'
import { Child } from './child.ts'
import { linesOf } from './messages.ts'
import { Relay } from './relay.ts'
import { serverNameOf } from './server-name.ts'
import { Tasks } from './tasks.ts'
import { Tools } from './tools.ts'

export interface WrapOptions extends ConnectionOptions {
  name?: string
  session?: string
  wait: number
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

export async function wrap(command: string[], options: WrapOptions): Promise<never> {
  const { name = serverNameOf(command), session, wait } = options
  const [program = '', ...args] = command
  const gateway = new CallerGateway(options, session)
  const child = await Child.start(program, args)
  remark(`egret: Calls are decided as ${name}.<tool> at ${gateway.api.baseUrl}.`)
  const open = new Set<string>()
  const tools = new Tools(name, child, gateway)
  const parts = { gateway, child, tools, tasks: new Tasks(gateway), holdWaitMs: wait * SECOND, open }
  const relay = new Relay(name, parts, process.stdout)

  let isStopping = false
  const stop = (): Promise<void> => {
    isStopping = true
    relay.cancelAll()
    return child.stop()
  }
  const listen = async (): Promise<void> => {
    for await (const line of linesOf(process.stdin, 'client')) relay.fromClient(line)
    // A script may close its end as soon as it has written its requests.
    await within(REQUEST_TIMEOUT_MS, relay.idle())
  }
  for (const signal of SIGNALS) process.on(signal, stop)
  // Other commands exit at once when their reader has gone.
  process.stdout.removeAllListeners('error').on('error', stop)
  void listen()
    .catch((error: Error) => remark(`egret: ${error.message}`))
    .then(stop)

  const code = await child.run((message) => relay.fromServer(message))
  const exitCode = isStopping ? 0 : code
  if (!isStopping) remark(`egret: The server exited with code ${code}.`)
  await within(REQUEST_TIMEOUT_MS, relay.idle())
  const unreported = { outcome: 'ABANDONED', errorCode: 'no_result_observed' } as const
  await Promise.allSettled(Array.from(open, (id) => gateway.report(id, unreported)))
  await new Promise((flushed) => process.stdout.write('', flushed))
  process.exit(exitCode)
}
