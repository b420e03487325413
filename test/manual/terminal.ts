// One bash, kept open as a reader's terminal is, with `egret` on its path.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Command } from 'commander'
import { createProgram } from '../../src/cli/program.ts'

/** The commands that ask before they act, as the words after `egret`. */
function asking(command: Command, words: string[] = []): string[] {
  const own = command.options.some(({ long }) => long === '--yes') ? [words.join(' ')] : []
  return [...own, ...command.commands.flatMap((inner) => asking(inner, [...words, inner.name()]))]
}

const prelude = (cli: string) => `set -euo pipefail
egret() {
  case "$* " in
    'dev '*)
      : > "$NOTES/dev"
      node '${cli}' "$@" --port "$DEV_PORT" --quiet >> "$NOTES/dev" 2>&1 &
      local last='Operator key'; [[ "$*" != *--tenant* ]] || last='Approver key'
      until grep -q "^$last" "$NOTES/dev"; do kill -0 $! || { cat "$NOTES/dev"; return 1; }; sleep 0.1; done
      cat "$NOTES/dev" ;;
    ${asking(createProgram())
      .map((words) => `'${words} '*`)
      .join(' | ')}) node '${cli}' "$@" --yes ;;
    *) node '${cli}' "$@" ;;
  esac
}
npx() { if [ "$1" = egret ]; then "$@"; else command npx "$@"; fi; }
npm() { [[ "$*" == 'install'*' egret-gateway' ]] || command npm "$@"; }
`

export class Terminal {
  /** The reader's folder, which starts empty. */
  readonly folder: string
  /** For what the reader would not see: scripts, output and their home folder. */
  readonly #notes: string
  readonly #bash: ChildProcess
  readonly #ends: AsyncIterator<string>
  #count = 0

  constructor(parent: string, cli: string, variables: Record<string, string>) {
    this.#notes = mkdtempSync(join(parent, 'page-'))
    this.folder = join(this.#notes, 'reader')
    const [home, bin] = [join(this.#notes, 'home'), join(this.#notes, 'bin')]
    for (const folder of [this.folder, home, bin]) mkdirSync(folder)
    writeFileSync(join(bin, 'egret'), `#!/bin/sh\nexec node '${cli}' "$@"\n`, { mode: 0o755 })
    const env = {
      PATH: [bin, dirname(process.execPath), process.env.PATH].join(':'),
      HOME: home,
      NOTES: this.#notes,
      NODE_COMPILE_CACHE: join(parent, 'compiled'),
      npm_config_offline: 'true',
      npm_config_update_notifier: 'false',
      ...variables,
    }
    // In a group of its own, so that what a page leaves running ends with it.
    this.#bash = spawn('bash', { cwd: this.folder, env, detached: true, stdio: ['pipe', 'pipe', 'inherit'] })
    this.#ends = createInterface(this.#bash.stdout!)[Symbol.asyncIterator]()
    this.#bash.stdin!.write(prelude(cli))
  }

  /** What the commands printed. Throws, with that, if one fails. */
  async run(commands: string): Promise<string> {
    const script = join(this.#notes, `${++this.#count}.sh`)
    writeFileSync(script, commands)
    this.#bash.stdin!.write(`source '${script}' < /dev/null > '${script}.out' 2>&1; echo\n`)
    const { done } = await Promise.race([this.#ends.next(), this.#exit()])
    const printed = readFileSync(`${script}.out`, 'utf8')
    if (done) throw new Error(`A command failed:\n${commands}\n${printed}`)
    return printed
  }

  #exited?: Promise<{ done: true }>
  #exit() {
    this.#exited ??= once(this.#bash, 'exit').then(() => ({ done: true as const }))
    return this.#exited
  }

  close(): void {
    try {
      process.kill(-this.#bash.pid!, 'SIGTERM')
    } catch {
      // A failed command has already ended the shell, and it left nothing running.
    }
  }
}
