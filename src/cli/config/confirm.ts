import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { ask, remark } from '../terminal.ts'

export interface ConfirmOptions extends ConnectionOptions {
  yes?: boolean
}

/** Throws unless the person agrees. `lines` were printed already, except under --json. */
export async function confirm({ yes, json }: ConfirmOptions, lines: string[], question: string): Promise<void> {
  if (yes) return
  if (json) for (const line of lines) remark(line)
  if (!process.stdin.isTTY) {
    throw new CommandFailure('Nothing was changed: there is no terminal to ask at. Add --yes to apply.', EXIT_MISUSE)
  }
  if (!/^y(es)?$/i.test((await ask(`${question} [y/N] `)).trim())) throw new CommandFailure('Nothing was changed.')
}
