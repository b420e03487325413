import { CommandFailure, EXIT_FAILED } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { print, remark, report, several } from '../terminal.ts'
import { examine, type Result } from './examine.ts'
import type { Limits } from './limits.ts'

export type DoctorOptions = ConnectionOptions & Limits

const SIGNALS = ['SIGINT', 'SIGTERM'] as const
const MARKS: Record<Result['status'], string> = { ok: 'ok', failed: 'FAIL', skipped: 'skip' }

function linesOf({ check, status, detail, remedy }: Result): string[] {
  const head = `${MARKS[status].padEnd(6)}${check.padEnd(10)}`
  return [head + detail, ...(remedy ? [`${' '.repeat(head.length)}Remedy: ${remedy}`] : [])]
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const interrupted = new AbortController()
  const interrupt = (): void => {
    remark('Removing the tenant. Interrupt again to leave it.')
    interrupted.abort()
  }
  const checks: Result[] = []
  for (const signal of SIGNALS) process.once(signal, interrupt)
  try {
    for await (const result of examine(options, interrupted.signal)) {
      checks.push(result)
      if (!options.json) print(linesOf(result))
    }
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt)
  }
  const failed = checks.filter(({ status }) => status === 'failed').length
  const ok = failed === 0 && !interrupted.signal.aborted
  const summary = failed > 0 ? `${several(failed, 'check')} failed.` : `All ${checks.length} checks passed.`
  report(options, { ok, checks }, interrupted.signal.aborted ? [] : ['', summary])
  if (interrupted.signal.aborted) throw new CommandFailure('Interrupted before every check had run.')
  if (!ok) process.exitCode = EXIT_FAILED
}
