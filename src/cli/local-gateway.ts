// The gateway on a developer's machine: its state folder, its generated secrets and its signals.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join, resolve } from 'node:path'
import { type DevServer, startDevServer } from './dev-server.ts'
import { CommandFailure } from './failure.ts'

interface LocalOptions {
  port: number
  stateDir: string
  onLog(line: string): void
}

export interface LocalGateway extends DevServer {
  operatorKey: string
  /** Absent where the key came from the environment. */
  operatorKeyFile?: string
}

const SIGNALS = ['SIGINT', 'SIGTERM'] as const

/** The secret in this file, which is generated on first use and readable by its owner alone. */
function keptSecret(file: string, prefix: string): string {
  if (!existsSync(file)) writeFileSync(file, `${prefix}${randomBytes(32).toString('base64url')}\n`, { mode: 0o600 })
  return readFileSync(file, 'utf8').trim()
}

async function requireFreePort(port: number): Promise<void> {
  const probe = createServer().listen(port, '127.0.0.1')
  await once(probe, 'listening').catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === 'EADDRINUSE' ? 'is already in use' : `cannot be used (${error.code})`
    throw new CommandFailure(`Port ${port} ${cause}. Choose another with --port.`)
  })
  await once(probe.close(), 'close')
}

function loadSecrets(folder: string): Pick<LocalGateway, 'operatorKey' | 'operatorKeyFile'> & { keyring: string } {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const keyring = keptSecret(join(folder, 'keyring'), 'dev:')
    if (process.env.EGRET_OPERATOR_KEY) return { keyring, operatorKey: process.env.EGRET_OPERATOR_KEY }
    const operatorKeyFile = join(folder, 'operator-key')
    return { keyring, operatorKey: keptSecret(operatorKeyFile, 'ego_'), operatorKeyFile }
  } catch (error) {
    throw new CommandFailure(`The state folder ${folder} cannot be used: ${(error as Error).message}`)
  }
}

export async function startLocalGateway({ port, stateDir, onLog }: LocalOptions): Promise<LocalGateway> {
  await requireFreePort(port)
  const folder = resolve(stateDir)
  const { keyring, ...operator } = loadSecrets(folder)
  const vars = { EGRET_OPERATOR_KEY: operator.operatorKey, EGRET_KEYRING: keyring, EGRET_ALLOW_LOOPBACK: 'true' }
  return { ...(await startDevServer({ port, stateDir: folder, vars, onLog })), ...operator }
}

/** Resolves on SIGINT or SIGTERM. Call it once the gateway has started. */
export function untilSignalled(): Promise<void> {
  return new Promise((done) => {
    for (const signal of SIGNALS) {
      // Miniflare's own listener would exit the process before the gateway has closed.
      process.removeAllListeners(signal)
      process.on(signal, () => done())
    }
  })
}
