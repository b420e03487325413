// `egret hook install` and `uninstall`. The key goes in a file of the user's own, and never in the settings.
import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { Readable } from 'node:stream'
import { join as shellJoin } from 'shlex'
import type { Whoami } from '../../core/wire/keys.ts'
import { Connection, RequestFailure, tenantUrlOf } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { writeWhole } from '../files.ts'
import { remark, report } from '../terminal.ts'
import { PROTOCOLS } from './protocols.ts'
import { ANSWER_WITHIN_SECONDS, type HookOptions } from './run.ts'
import { Settings } from './settings.ts'
import { saveKey } from './storage.ts'

export interface InstallOptions extends HookOptions {
  user?: true
  settings?: string
  command?: string
}

/** For starting Node on a busy machine. */
const SPARE_SECONDS = 35

function settingsPath({ settings, user, for: product }: InstallOptions): string {
  return resolve(settings ?? join(user ? homedir() : '.', PROTOCOLS[product].settingsFile))
}

function readSettings(path: string): Settings {
  try {
    return new Settings(
      path,
      existsSync(path) ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(path)) : '',
    )
  } catch (error) {
    throw new CommandFailure(`${path} cannot be read as UTF-8 text: ${(error as Error).message}`, EXIT_MISUSE)
  }
}

async function writeSettings(path: string, { text }: Settings): Promise<void> {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0o666
  mkdirSync(dirname(path), { recursive: true })
  await writeWhole([[path, Readable.from([text])]], mode)
}

/** The coding agent's shell can read whatever its hooks can, so the key should be able to do little else. */
async function checkKey(url: string, apiKey: string): Promise<void> {
  let holder: Whoami
  try {
    holder = await new Connection({ url, apiKey }).send('GET', '/v1/whoami')
  } catch (error) {
    if (!(error instanceof RequestFailure && error.isPassing)) throw error
    return remark(`The key was not checked: ${error.message} Calls are refused until the gateway answers.`)
  }
  const remedy = 'Make one with: egret keys create --role agent --name NAME --states-request'
  if (holder.role === 'platform') {
    remark(`A platform key can approve held calls, so an agent's key is safer here. ${remedy}`)
  } else if (holder.role !== 'agent') {
    throw new CommandFailure(
      `The hook needs an agent's key, and this has the role ${holder.role}. ${remedy}`,
      EXIT_MISUSE,
    )
  } else if (!holder.states_request) {
    remark(`This key may not pass on your prompts, so more calls will be held. ${remedy}`)
  }
}

function commandOf({ command, for: product, wait }: InstallOptions, url: string | undefined): string {
  // Full paths, because an editor that was started from the desktop does not have the shell's PATH.
  const program = command ?? shellJoin([process.execPath, process.argv[1] ?? ''])
  const flags = ['--for', product, ...(url ? ['--url', url] : []), ...(wait > 0 ? ['--wait', `${wait}`] : [])]
  return `${program} hook ${shellJoin(flags)}`
}

export async function install(options: InstallOptions): Promise<void> {
  const protocol = PROTOCOLS[options.for]
  const path = settingsPath(options)
  const url = tenantUrlOf(options)?.href
  const apiKey = (options.apiKey ?? process.env.EGRET_API_KEY ?? '').trim()
  const settings = readSettings(path)
  settings.removeOwn()
  settings.addMissing(protocol.required ?? {})
  const command = commandOf(options, url)
  const seconds = options.wait + ANSWER_WITHIN_SECONDS + SPARE_SECONDS
  for (const [event, kind] of Object.entries(protocol.events)) {
    // Without the shell's part, a hook that cannot start would let the call run.
    const blocks = kind === 'call'
    settings.add(event, protocol.entry(blocks ? `${command} || exit 2` : command, seconds, blocks))
  }
  if (url && apiKey) await checkKey(url, apiKey)
  const keyFile = url && apiKey ? saveKey(url, options.for, apiKey) : undefined
  await writeSettings(path, settings)
  report(options, { settings: path, key_file: keyFile }, [
    `Added the hooks to ${path}.`,
    keyFile ? `The key is in ${keyFile}.` : 'No key was saved, so the hooks read EGRET_URL and EGRET_API_KEY.',
    ...(protocol.afterInstall ? [protocol.afterInstall] : []),
  ])
}

export async function uninstall(options: InstallOptions): Promise<void> {
  const path = settingsPath(options)
  const settings = readSettings(path)
  const before = settings.text
  settings.removeOwn()
  const removed = settings.text !== before
  if (removed) await writeSettings(path, settings)
  report(options, { settings: path, removed }, [
    removed ? `Removed the hooks from ${path}.` : `${path} has no Egret hooks.`,
  ])
}
