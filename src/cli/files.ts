// Writing files so that a failure leaves none half made.
import { randomBytes } from 'node:crypto'
import { createWriteStream, existsSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

export type Content = AsyncIterable<Uint8Array | string>

function unwritable(path: string, error: unknown): unknown {
  if (!(error instanceof Error && 'syscall' in error && 'code' in error)) return error
  const cause =
    error.code === 'EEXIST' ? 'already exists. Add --force to replace it' : `cannot be written (${error.code})`
  return new CommandFailure(`${path}: ${cause}.`, EXIT_MISUSE)
}

export function createFile(path: string, text: string, { force = false, mode = 0o666 } = {}): void {
  try {
    writeFileSync(path, text, { flag: force ? 'w' : 'wx', mode })
  } catch (error) {
    throw unwritable(path, error)
  }
}

/** Runs `work`, and then `tidy`, also where a signal ends the process first. */
export async function tidying<T>(tidy: () => void, work: () => Promise<T>): Promise<T> {
  const finish = (signal?: NodeJS.Signals): void => {
    for (const name of SIGNALS) process.off(name, finish)
    tidy()
    if (signal) process.kill(process.pid, signal)
  }
  for (const name of SIGNALS) process.on(name, finish)
  return work().finally(finish)
}

/** Streams each content to its path, `-` being standard output. No file takes its place until all are whole. */
export function writeWhole(outputs: [path: string, content: Content][], mode: number): Promise<void> {
  const drafts: [draft: string, target: string][] = []
  const open = (path: string): NodeJS.WritableStream => {
    if (path === '-') return process.stdout
    const target = existsSync(path) && statSync(path).isFile() ? realpathSync(path) : path
    // A pipe or a device must be written to, never replaced.
    if (existsSync(target) && !statSync(target).isFile()) return createWriteStream(target)
    const draft = `${target}.${randomBytes(4).toString('hex')}.partial`
    drafts.push([draft, target])
    return createWriteStream(draft, { flags: 'wx', mode, flush: true })
  }
  const removeDrafts = (): void => {
    for (const [draft] of drafts) if (existsSync(draft)) rmSync(draft)
  }
  return tidying(removeDrafts, async () => {
    for (const [path, content] of outputs) {
      const stream = open(path)
      const closed = path === '-' ? undefined : new Promise((done) => stream.once('close', done))
      await pipeline(content, stream, { end: path !== '-' }).catch(async (error: unknown) => {
        // A draft that is still being opened would appear after it had been removed.
        await closed
        throw unwritable(path, error)
      })
    }
    for (const [draft, target] of drafts) renameSync(draft, target)
  })
}
