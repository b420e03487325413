// `egret monitor`: what it prints, and when it ends.
import { setTimeout as sleep } from 'node:timers/promises'
import { isoTime } from '../../core/duration.ts'
import { readWitnesses } from '../../core/verify/witnesses.ts'
import { FINDINGS } from '../../core/verify/wording.ts'
import { Connection, RequestFailure } from '../connection.ts'
import { CommandFailure, EXIT_FAILED, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { print, remark, several } from '../terminal.ts'
import { asMisuse, type WitnessFlags, witnessOptions } from '../verify-files.ts'
import { faultLine } from '../verify-summary.ts'
import { Archive } from './archive.ts'
import { type Look, Monitor } from './monitor.ts'

export interface MonitorOptions extends ConnectionOptions, WitnessFlags {
  keys?: string
  once?: boolean
  /** Both in milliseconds. */
  interval: number
  maxDelay: number
}

function linesOf({ result, size, added, file, faults, findings, cosigned_size, not_cosigned_since }: Look): string[] {
  if (result === 'unsupported') return ['CANNOT TELL: a later release wrote this log. Update egret and run it again.']
  if (result === 'unsound') {
    const advice = file ? `The evidence is in ${file}.` : 'If the tenant has a new signing key, add it to --keys.'
    return [
      ...faults.map(faultLine),
      `NOT SOUND: do not rely on the log past its first ${several(size, 'record')}. ${advice}`,
    ]
  }
  const cosigned = cosigned_size === undefined ? '' : `, ${cosigned_size.toLocaleString('en-US')} cosigned`
  return [
    `${isoTime(Date.now())}  Sound: ${several(size, 'record')}, ${added.toLocaleString('en-US')} new${cosigned}.`,
    ...findings.map(({ code, action }) => `FINDING: ${FINDINGS[code]}: ${action} [${code}]`),
    ...(not_cosigned_since ? [`NOT COSIGNED: records that arrived at ${not_cosigned_since} still lack a quorum.`] : []),
  ]
}

function exitCodeOf({ result, findings, not_cosigned_since }: Look): number {
  if (result === 'unsupported') return EXIT_MISUSE
  return result === 'unsound' || findings.length > 0 || not_cosigned_since ? EXIT_FAILED : 0
}

async function follow(monitor: Monitor, { once, interval, json }: MonitorOptions): Promise<void> {
  for (let isFirst = true, isFailing = false; ; await sleep(interval)) {
    try {
      const look = await monitor.look()
      const exitCode = exitCodeOf(look)
      if (isFirst || isFailing || look.added > 0 || exitCode !== 0) print(json ? [JSON.stringify(look)] : linesOf(look))
      if (look.result === 'sound') await monitor.markReported()
      process.exitCode = exitCode
      if (once || exitCode !== 0) return
      isFirst = isFailing = false
    } catch (error) {
      if (!(error instanceof RequestFailure)) throw error
      // Exit code 1 is kept for what the log shows.
      if (once || !error.isPassing) throw new CommandFailure(error.message, EXIT_MISUSE)
      if (!isFailing) remark(`${error.message} Still trying.`)
      isFailing = true
    }
  }
}

export async function runMonitor(folder: string, options: MonitorOptions): Promise<void> {
  try {
    const gateway = new Connection(options)
    const witnesses = readWitnesses(await witnessOptions(options))
    const archive = new Archive(folder)
    if (options.keys === undefined && archive.parts().length === 0) {
      remark("The tenant's keys are taken from the gateway. Give --keys to use your own copy.")
    }
    await follow(
      new Monitor({ gateway, archive, keysFile: options.keys, witnesses, maxDelayMs: options.maxDelay }),
      options,
    )
  } catch (error) {
    throw asMisuse(error)
  }
}
