import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { OPERATOR_KEY } from '../support/secrets.ts'

const CLI = join(import.meta.dirname, '../../src/cli/main.ts')

/** `egret dev` in a process group of its own, so that one signal ends workerd too. */
export async function startServer(stateDir: string, port: string) {
  const env = { ...process.env, EGRET_OPERATOR_KEY: OPERATOR_KEY }
  const args = [CLI, 'dev', '--quiet', '--port', port, '--state', stateDir]
  const child = spawn(process.execPath, args, { env, detached: true, stdio: ['ignore', 'pipe', 'inherit'] })
  const exited = once(child, 'exit')
  const kill = async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, 'SIGKILL')
    await exited
  }
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\S+/.exec(line)?.[0]
    if (url) return { url, kill }
  }
  throw new Error('The server did not start.')
}
