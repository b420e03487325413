// Collects what the readers of one call find.
import { CAUSES, type Cause, type DangerKind } from './causes.ts'
import type { CommandOperation, Danger, Inspection, Language, Reached } from './inspection.ts'

const MILDEST_FIRST: CommandOperation[] = ['read', 'write', 'execute', 'send', 'delete']
const OPERATION_OF: Record<DangerKind, CommandOperation> = {
  destroy: 'delete',
  disrupt: 'execute',
  access: 'write',
  secret_read: 'read',
  secret_write: 'write',
  workflow_write: 'write',
  remote_code: 'execute',
  upload: 'send',
  publish: 'send',
  unparsed: 'execute',
}

/** Text is counted each time that it is read, as in `sh -c` or a variable. This is four times the largest call. */
const MAX_CHARACTERS = 4 * 1024 * 1024
/** Commands and their words draw on the same allowance, which so has room for about 10,000 commands. */
const COMMAND_COST = 300
const WORD_COST = 40
const LOOPBACK = /^(localhost|[\w-]+\.localhost|127(\.\d{1,3}){3}|0\.0\.0\.0|\[::1\])$/

/** The host of a URL, of `user@host:path` or of a bare name. Empty where it depends on a variable. */
export function hostIn(address: string): string {
  const rest = address.slice(0, 2048).replace(/^[a-z][a-z\d+.-]{0,20}:\/\//i, '')
  const authority = rest.split(/[/?#]/, 1)[0] ?? ''
  const host = authority.slice(authority.lastIndexOf('@') + 1).replace(/:[^\]]*$/, '')
  return /[$`{]/.test(host) ? '' : (URL.parse(`http://${host}`)?.hostname ?? '')
}

export function isLoopback(address: string): boolean {
  return LOOPBACK.test(hostIn(address))
}

export class Findings {
  readonly #languages = new Set<Language>()
  readonly #dangers = new Map<string, Danger>()
  readonly #reached = new Map<string, Reached>()
  readonly #written = new Set<string>()
  readonly made: Set<string> = new Set()
  readonly #sources: string[] = []
  #operation: CommandOperation | undefined
  #characters = 0

  found(language: Language, source?: string): void {
    this.#languages.add(language)
    if (source !== undefined) this.#sources.push(source)
  }

  does(operation: CommandOperation): void {
    const known = this.#operation
    if (!known || MILDEST_FIRST.indexOf(operation) > MILDEST_FIRST.indexOf(known)) this.#operation = operation
  }

  danger(cause: Cause, text: string, targets: readonly string[] = [], paths?: readonly string[]): void {
    this.does(OPERATION_OF[CAUSES[cause].kind])
    const danger = this.note(cause, text, targets)
    if (!paths) return
    danger.paths ??= []
    for (const path of paths) danger.paths.push(path)
  }

  /** Records a danger, and leaves the operation for the tool's name to tell. */
  note(cause: Cause, text: string, targets: readonly string[]): Danger {
    const { kind, verbs } = CAUSES[cause]
    const key = `${cause} ${text}`
    const danger = this.#dangers.get(key) ?? { kind, cause, text: text.replace(/\s+/g, ' ').trim(), targets: [], verbs }
    for (const target of targets) danger.targets.push(target)
    this.#dangers.set(key, danger)
    return danger
  }

  reaches(address: string, sendsData: boolean): void {
    const host = hostIn(address)
    if (LOOPBACK.test(host) || this.#reached.get(address)?.sendsData) return
    this.#reached.set(address, { host, address, sendsData })
  }

  writes(path: string): void {
    this.does('write')
    this.#written.add(path)
  }

  /** Whether this much more text may be read. Past the limit, the call counts as unparsed. */
  affords(characters: number): boolean {
    if (this.#characters > MAX_CHARACTERS) return false
    this.#characters += characters
    if (this.#characters > MAX_CHARACTERS) this.danger('unparsed', '')
    return this.#characters <= MAX_CHARACTERS
  }

  /** Like `affords`, for a command with this many words, or for one redirection. */
  affordsCommand(words: number): boolean {
    return this.affords(COMMAND_COST + words * WORD_COST)
  }

  inspection(): Inspection | null {
    if (this.#languages.size === 0) return null
    return {
      languages: [...this.#languages],
      operation: this.#operation,
      dangers: Array.from(this.#dangers.values(), (danger) => ({ ...danger, targets: [...new Set(danger.targets)] })),
      reached: [...this.#reached.values()],
      written: [...this.#written],
      made: [...this.made],
      sources: this.#sources,
    }
  }
}
