import type { Command } from 'commander'
import type { DoctorOptions } from '../doctor/doctor.ts'
import { DEFAULT_LIMITS } from '../doctor/limits.ts'
import { wholeNumber } from '../options.ts'

export function registerDoctor(program: Command): void {
  program
    .command('doctor')
    .description('Check that a deployment works, with a throw-away tenant')
    .argument('[url]', "the gateway's URL, such as https://egret.example, or that of one of its tenants")
    .option('--url <url>', 'the same as the argument (default: $EGRET_URL)')
    .option('--api-key <key>', "the operator's key (default: $EGRET_OPERATOR_KEY, else $EGRET_API_KEY)")
    .option('--wait <seconds>', 'how long each queue, and the bucket, may take', wholeNumber, DEFAULT_LIMITS.wait)
    .option(
      '--max-latency <ms>',
      'how long the median decision may take, besides the network',
      wholeNumber,
      DEFAULT_LIMITS.maxLatency,
    )
    .option('--json', 'print JSON')
    .action(async (url: string | undefined, options: DoctorOptions) =>
      (await import('../doctor/doctor.ts')).doctor({ ...options, url: url ?? options.url }),
    )
}
