// Follows a page of the manual as its reader would: each fenced block in turn, in one shell, in an empty folder.
//
//   ```sh               is run. Every command must succeed, and so must every request that curl makes.
//   ```yaml             is part of a tenant file, from its top level, and must pass `egret check`. It is then merged
//                       into ./egret.yaml, unless it names a URL that is off this machine.
//   ```json             must parse.
//   ```python           must be an excerpt of a file that the page links to, which `npm run test:python` runs.
//   ```js title="a.js"  is saved under that name, whatever its language.
//   ```text output      Each line must be in what the last commands printed. `…` stands for anything.
//   ```sh skip="why"    needs something that is not here, such as an account. It is only parsed, and YAML only checked.
//
// Nothing may leave the machine: a block that names an outside URL, applies a saved file that does, or deploys, fails
// unless it is skipped.
//
// A page that runs `egret dev` starts with nothing, and that gateway is left running. Any other page gets a new tenant
// on a shared one, with EGRET_URL, an admin's EGRET_API_KEY, EGRET_OPERATOR_KEY, ADMIN_KEY, AGENT_KEY, APPROVER_KEY,
// AUDITOR_KEY and PLATFORM_KEY. If it reads $ACTION_ID, a call is held for it.
//
// What a reader does by hand is done for them:
//   - What `COPIED` finds in a block's output is a variable from the next block on.
//   - `NAME=…` keeps the variable's value, `egk_…` is $EGRET_API_KEY, and https://egret.acme.example is the gateway.
//   - A command that asks before it acts is told yes.
//   - Each port is swapped for a free one. After a block that ends in `&`, its `--port` is awaited.
//   - Installing egret-gateway does nothing, since this checkout stands in for it. `npx` finds only its packages.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { dirname, join } from 'node:path'
import { vi } from 'vitest'
import { parse, stringify } from 'yaml'
import { checkOffline } from '../../src/cli/admin/check.ts'
import { Connection } from '../../src/cli/connection.ts'
import { readTenantFile } from '../../src/cli/tenant-file.ts'
import { reachOf } from '../../src/core/egress.ts'
import { isJsonObject } from '../../src/core/json/value.ts'
import { freePort } from '../support/http-server.ts'
import { type Block, blocksOf } from './blocks.ts'
import type { Stage } from './stage.ts'
import type { Terminal } from './terminal.ts'

const COPIED = {
  EGRET_URL: /^EGRET_URL=(\S+)/gm,
  EGRET_API_KEY: /^EGRET_API_KEY=(\S+)/gm,
  APPROVER_KEY: /^Approver key.*: (\S+)/gm,
  ACTION_ID: /\b(act_\w{26})/g,
  STANDING_ID: /\b(rem_\w{26})/g,
}
const DEV_PORT = '8787'
const PORT = /(?<=127\.0\.0\.1:|localhost:|--port[ =])\d+/g
const DEPLOYS = /\b(egret deploy|wrangler)\b(?!.*--dry-run)/
const APPLIES = /\begret (apply|config|templates rollout)\b/
/** Without this, curl exits 0 whatever the gateway answers. */
const STRICT_CURL = 'curl() { command curl --silent --show-error --fail-with-body "$@"; }'

function outsideUrlIn(text: string): string | undefined {
  const urls = text.match(/https?:\/\/[\w.-]+/g) ?? []
  return urls.find((url) => reachOf(new URL(url).hostname) !== 'loopback')
}

/** As a reader adds to their file: lists grow, and other values are replaced. */
function merged(file: unknown, part: unknown): unknown {
  if (Array.isArray(file) && Array.isArray(part)) return [...file, ...part]
  if (!isJsonObject(file) || !isJsonObject(part)) return part
  const members = Object.entries(part).map(([name, value]) => [name, merged(file[name], value)])
  return { ...file, ...Object.fromEntries(members) }
}

async function heldCall({ EGRET_URL: url, AGENT_KEY: apiKey }: Record<string, string>): Promise<string> {
  const body = { tool: 'crm.delete_customer', args: { id: 'c-17' }, mode: 'caller' }
  return (await new Connection({ url, apiKey }).send<{ id: string }>('POST', '/v1/actions', { body })).id
}

const unindented = (text: string) => text.replace(/^ +/gm, '')

class Reader {
  #printed = ''
  #savedOutsideUrl?: string
  /** All of the page's YAML so far, so that a block may add to one that is only checked. */
  #shown: unknown = {}
  readonly #terminal: Terminal
  readonly #examples: string[]

  constructor(terminal: Terminal, examples: string[]) {
    this.#terminal = terminal
    this.#examples = examples
  }

  async follow({ language, marks, text }: Block): Promise<void> {
    if (marks.title) {
      if (language === 'yaml') this.#savedOutsideUrl ??= outsideUrlIn(text)
      return this.#save(marks.title, text)
    }
    if ('output' in marks) return this.#expectPrinted(text)
    if (language === 'yaml') return this.#addToTenantFile(text, 'skip' in marks)
    if (language === 'json') JSON.parse(text)
    if (language === 'python' && !this.#examples.some((file) => unindented(file).includes(unindented(text)))) {
      throw new Error('This is no excerpt of a Python file that the page links to.')
    }
    if (language !== 'sh') return
    if ('skip' in marks) execFileSync('bash', ['-n'], { input: text, stdio: 'pipe' })
    else await this.#run(text)
  }

  #save(name: string, text: string): void {
    const file = join(this.#terminal.folder, name)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, text)
  }

  #expectPrinted(lines: string): void {
    for (const line of lines.split('\n')) {
      const parts = line.split('…').map((part) =>
        part
          .trim()
          .replace(/[^\w\s]/g, '\\$&')
          .replace(/\s+/g, '\\s+'),
      )
      if (!new RegExp(parts.join('.*')).test(this.#printed)) throw new Error(`Not printed: ${line}\n${this.#printed}`)
    }
  }

  #addToTenantFile(text: string, isSkipped: boolean): void {
    const part = parse(text)
    this.#shown = merged(this.#shown, part)
    this.#save('../shown.yaml', stringify(this.#shown))
    checkOffline(readTenantFile(join(this.#terminal.folder, '../shown.yaml')))
    if (isSkipped || outsideUrlIn(text)) return
    const file = join(this.#terminal.folder, 'egret.yaml')
    writeFileSync(file, stringify(merged(existsSync(file) ? parse(readFileSync(file, 'utf8')) : {}, part)))
  }

  async #run(text: string): Promise<void> {
    const bare = text.replace(/(^|\s)# .*/gm, '')
    const outside = outsideUrlIn(text) ?? DEPLOYS.exec(bare)?.[0] ?? (APPLIES.test(bare) && this.#savedOutsideUrl)
    if (outside) throw new Error(`${outside} would reach off this machine. Mark the block skip="why".`)
    const commands = text.replace(/(\w+)=…/g, '$1="$$$1"').replaceAll('egk_…', '"$EGRET_API_KEY"')
    this.#printed = await this.#terminal.run(commands.replace(/(egret dev\b[^#&\n]*)&(?!&)/, '$1'))
    for (const [name, pattern] of Object.entries(COPIED)) {
      const last = [...this.#printed.matchAll(pattern)].at(-1)
      if (last) await this.#terminal.run(`export ${name}='${last[1]}'`)
    }
    const port = /--port[ =](\d+)[\s\S]*&\s*$/.exec(text)?.[1]
    if (port) await vi.waitFor(() => once(connect(Number(port), '127.0.0.1').end(), 'connect'), 30_000)
  }
}

/** Throws at the first block that does not do what the page says. */
export async function followPage(stage: Stage, path: string, page = readFileSync(path, 'utf8')): Promise<void> {
  const commands = blocksOf(page).filter(({ language, marks }) => language === 'sh' && !('skip' in marks))
  const mentions = (words: RegExp) => commands.some(({ text }) => words.test(text))
  const hasOwnGateway = mentions(/\begret dev\b/)
  const ports: Record<string, string> = {}
  for (const port of [DEV_PORT, ...(page.match(PORT) ?? [])]) ports[port] ??= String(await freePort())

  const variables = hasOwnGateway || commands.length === 0 ? { DEV_PORT: ports[DEV_PORT] } : await stage.tenant({})
  if (!hasOwnGateway && mentions(/\$ACTION_ID/)) variables.ACTION_ID = await heldCall(variables)
  // A page that names the operator's key is read by the operator, who has no other.
  if (!hasOwnGateway && page.includes('EGRET_OPERATOR_KEY')) variables.EGRET_API_KEY = ''
  const localised = ({ language, text }: Block) => {
    const local = language === 'python' ? text : text.replace(PORT, (port) => ports[port])
    return language === 'sh' ? local.replaceAll('https://egret.acme.example', stage.origin) : local
  }

  const linked = Array.from(page.matchAll(/\]\(([^)]+\.py)\)/g), ([, link]) => join(dirname(path), link))
  const terminal = stage.terminal(variables)
  const reader = new Reader(
    terminal,
    linked.map((file) => readFileSync(file, 'utf8')),
  )
  try {
    await terminal.run(STRICT_CURL)
    for (const block of blocksOf(page)) {
      await reader.follow({ ...block, text: localised(block) }).catch((cause: Error) => {
        throw new Error(`${path}:${block.line}: ${cause.message}`)
      })
    }
  } finally {
    terminal.close()
  }
}
