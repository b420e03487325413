// What hooks keep between their processes, in folders that only the user can read and that no project holds.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { DAY } from '../../core/duration.ts'
import type { Report } from '../../sdk/report.ts'

/** A call that was authorised, and whose ending the gateway has not heard of. */
export interface OpenCall {
  v: 1
  action: string
  /** Tells the call from the others of its session. */
  call: string
  subagent?: string
  /** Its ending, where sending that failed. */
  report?: Report
}

const KEEP_MS = 7 * DAY

export function digestOf(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32)
}

/** Hooks run side by side, so none may meet a file that is half written. */
function writePrivate(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  const draft = `${path}.${process.pid}.partial`
  writeFileSync(draft, text, { mode: 0o600 })
  renameSync(draft, path)
}

function readIfThere(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8')
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined
    throw error
  }
}

/** Found by the tenant's URL, so that settings which name another gateway cannot have the key sent there. */
function keyFile(url: string, product: string): string {
  const folder = process.env.XDG_CONFIG_HOME || join(homedir(), '.config')
  return join(folder, 'egret', 'keys', `${product}-${digestOf(url)}`)
}

export function saveKey(url: string, product: string, key: string): string {
  writePrivate(keyFile(url, product), `${key}\n`)
  return keyFile(url, product)
}

export function savedKey(url: string, product: string): string | undefined {
  return readIfThere(keyFile(url, product))?.trim()
}

/** One file for each open call, named by its session and its action. */
export class OpenCalls {
  readonly #folder = join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'egret', 'calls')
  readonly #prefix: string

  constructor(url: string, session: string) {
    this.#prefix = `${digestOf(url, session)}-`
  }

  /** Oldest first. */
  list(): OpenCall[] {
    return this.#names()
      .filter((name) => name.startsWith(this.#prefix) && name.endsWith('.json'))
      .sort()
      .flatMap((name) => JSON.parse(readIfThere(join(this.#folder, name)) ?? '[]'))
  }

  save(call: OpenCall): void {
    writePrivate(this.#path(call), JSON.stringify(call))
  }

  remove(call: OpenCall): void {
    rmSync(this.#path(call), { force: true })
  }

  /** Notes the held action of a call, which the model is to repeat. */
  noteHeld(call: unknown, action: string): void {
    writePrivate(this.#heldPath(call), action)
  }

  /** Gives that action once. */
  takeHeld(call: unknown): string | undefined {
    const action = readIfThere(this.#heldPath(call))
    if (action !== undefined) rmSync(this.#heldPath(call), { force: true })
    return action
  }

  /** Removes what sessions left that ended without a word. */
  sweep(): void {
    for (const path of this.#names().map((name) => join(this.#folder, name))) {
      const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()
      if (Date.now() - writtenAt > KEEP_MS) rmSync(path, { force: true })
    }
  }

  #heldPath(call: unknown): string {
    return join(this.#folder, `${this.#prefix}${digestOf(call)}.held`)
  }

  #names(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder) : []
  }

  #path({ action }: OpenCall): string {
    return join(this.#folder, `${this.#prefix}${encodeURIComponent(action)}.json`)
  }
}
