import type { Command } from 'commander'
import type { StopView } from '../../core/wire/controls.ts'
import { Connection } from '../connection.ts'
import { type ConnectionOptions, connected } from '../options.ts'
import { report, table } from '../terminal.ts'

interface StopOptions extends ConnectionOptions {
  reason?: string
  lift?: boolean
}

async function stop(scope: StopView['scope'], name: string | undefined, options: StopOptions): Promise<void> {
  const gateway = new Connection(options)
  const path = name === undefined ? '/v1/stops/tenant' : `/v1/stops/${scope}s/${encodeURIComponent(name)}`
  const subject = name === undefined ? 'the tenant' : `the ${scope} ${name}`
  if (options.lift) {
    const answer = await gateway.send<{ lifted: boolean }>('DELETE', path)
    report(options, answer, [answer.lifted ? `Lifted the stop on ${subject}.` : `There was no stop on ${subject}.`])
  } else {
    const placed = await gateway.send<StopView>('PUT', path, { body: { reason: options.reason } })
    report(options, placed, [
      `Stopped ${subject}. Its calls are refused everywhere within 5 s.`,
      ...(placed.warning ? [placed.warning] : []),
    ])
  }
}

async function list(options: ConnectionOptions): Promise<void> {
  const stops = await new Connection(options).list<StopView>('/v1/stops')
  const rows = stops.map(({ scope, name, at, by, reason }) => [scope, name, at, by, reason])
  report(options, stops, table(['SCOPE', 'NAME', 'SINCE', 'BY', 'REASON'], rows, 'Nothing is stopped.'))
}

export function registerStop(program: Command): void {
  const stops = program.command('stop').description('Stop the tenant, an agent or a tool, or lift a stop')
  const stopping = (usage: string, description: string): Command =>
    connected(stops, usage, description)
      .option('--reason <text>', 'why, for the record')
      .option('--lift', 'lift the stop')
  stopping('tenant', 'Refuse every call').action((options: StopOptions) => stop('tenant', undefined, options))
  for (const scope of ['agent', 'tool'] as const) {
    stopping(scope, `Refuse every call of one ${scope}`)
      .argument('<name>', `the ${scope}'s exact name`)
      .action((name: string, options: StopOptions) => stop(scope, name, options))
  }
  connected(stops, 'list', 'List the stops in force').action(list)
}
