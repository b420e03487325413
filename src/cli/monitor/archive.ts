// The monitor's folder. A file appears whole or not at all, so a kill at any moment loses only a download.
import { randomBytes } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { HOUR } from '../../core/duration.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { writeWhole } from '../files.ts'

const PART = /^\d{15}\.jsonl$/
const DRAFT = /^(incoming-[\da-f]{8}|(incoming-[\da-f]{8}|jwks\.json|reported\.txt)\.[\da-f]{8}\.partial)$/

export class Archive {
  readonly #folder: string
  /** Where a download waits to be verified. */
  readonly incoming: string
  /** The download that failed verification. */
  readonly refused: string
  readonly keys: string
  readonly reported: string

  constructor(folder: string) {
    this.#folder = folder
    this.incoming = join(folder, `incoming-${randomBytes(4).toString('hex')}`)
    this.refused = join(folder, 'refused.jsonl')
    this.keys = join(folder, 'jwks.json')
    this.reported = join(folder, 'reported.txt')
    try {
      mkdirSync(folder, { recursive: true })
    } catch (error) {
      throw new CommandFailure(`${folder}: cannot be a folder (${(error as NodeJS.ErrnoException).code}).`, EXIT_MISUSE)
    }
    // A newer draft may be another monitor's.
    for (const draft of this.#named(DRAFT)) {
      const written = statSync(draft, { throwIfNoEntry: false })?.mtimeMs ?? 0
      if (written < Date.now() - HOUR) rmSync(draft, { force: true })
    }
  }

  /** In the log's order. */
  parts(): string[] {
    return this.#named(PART).sort()
  }

  /** Keeps the download as the part that starts at `from`. A link never replaces a file, so a second monitor is noticed. */
  keep(from: number): string {
    const path = join(this.#folder, `${String(from).padStart(15, '0')}.jsonl`)
    try {
      linkSync(this.incoming, path)
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException
      const cause =
        code === 'EEXIST' ? 'was written by another monitor that uses this folder' : `cannot be written (${code})`
      throw new CommandFailure(`${path} ${cause}.`, EXIT_MISUSE)
    }
    return path
  }

  refuse(): void {
    renameSync(this.incoming, this.refused)
  }

  discard(): void {
    rmSync(this.incoming, { force: true })
  }

  read(path: string): string | undefined {
    return existsSync(path) ? readFileSync(path, 'utf8') : undefined
  }

  async write(path: string, text: string): Promise<void> {
    if (this.read(path) !== text) await writeWhole([[path, Readable.from([text])]], 0o666)
  }

  #named(pattern: RegExp): string[] {
    return readdirSync(this.#folder).flatMap((name) => (pattern.test(name) ? join(this.#folder, name) : []))
  }
}
