import { type Command, InvalidArgumentError, Option } from 'commander'
import { DAY, durationMs, SECOND } from '../../core/duration.ts'
import type { MonitorOptions } from '../monitor/run.ts'
import { connected, witnessed } from '../options.ts'

function duration(flags: string, description: string, byDefault: string): Option {
  return new Option(flags, description).default(durationMs(byDefault), byDefault).argParser((text) => {
    if (durationMs(text) >= SECOND && durationMs(text) <= 7 * DAY) return durationMs(text)
    throw new InvalidArgumentError('It must be from 1s to 7d, such as 30s, 5m or 1h.')
  })
}

export function registerMonitor(program: Command): void {
  witnessed(connected(program, 'monitor', 'Follow the log, verify each new part, and keep an archive of it'))
    .argument('<folder>', 'the archive; it is made if it is not there')
    .option('--keys <file>', "the tenant's jwks.json, from a source that you trust (default: the gateway's)")
    .option('--once', 'catch up and end, as for cron')
    .addOption(duration('--interval <duration>', 'the pause between looks at the log', '1m'))
    .addOption(duration('--max-delay <duration>', "how long a record may wait for the witnesses' quorum", '1h'))
    .addHelpText(
      'after',
      "\nIt needs an auditor's key. Exits 1 on a fork, a cut, any other fault, a new finding or overdue cosignatures," +
        '\nand 2 where it cannot tell: misuse, an unknown version, or with --once a gateway that does not answer.',
    )
    .action(async (folder: string, options: MonitorOptions) =>
      (await import('../monitor/run.ts')).runMonitor(folder, options),
    )
}
