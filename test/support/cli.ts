// The `egret` command, run in this process.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { onTestFinished, vi } from 'vitest'
import { run } from '../../src/cli/program.ts'

/** What `work` printed, and the exit code that it set. */
export async function captured(work: () => Promise<unknown>, stdin: NodeJS.ReadableStream = Readable.from([])) {
  const printed = { out: '', err: '' }
  const into = (name: 'out' | 'err', end: string) => (text: unknown) => {
    printed[name] += `${text instanceof Uint8Array ? Buffer.from(text) : text}${end}`
    return true
  }
  const spies = [
    vi.spyOn(console, 'log').mockImplementation(into('out', '\n')),
    vi.spyOn(console, 'error').mockImplementation(into('err', '\n')),
    vi.spyOn(process.stdout, 'write').mockImplementation(into('out', '')),
    vi.spyOn(process.stderr, 'write').mockImplementation(into('err', '')),
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(stdin as any),
  ]
  try {
    await work()
    return { ...printed, code: Number(process.exitCode ?? 0) }
  } finally {
    process.exitCode = undefined
    for (const spy of spies) spy.mockRestore()
  }
}

export function egret(args: string[], stdin?: NodeJS.ReadableStream) {
  for (const name of ['EGRET_URL', 'EGRET_API_KEY', 'EGRET_OPERATOR_KEY']) vi.stubEnv(name, '')
  return captured(() => run(args), stdin)
}

/** Runs commands against one tenant with one key. */
export function egretAs(url: string, key: string) {
  return (...args: string[]) => egret([...args, '--url', url, '--api-key', key])
}

/** Names files in a folder that lasts for one test, and writes those that are given content. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'egret-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return (name = '', content?: string | object) => {
    const path = join(folder, name)
    if (content !== undefined) writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content))
    return path
  }
}
