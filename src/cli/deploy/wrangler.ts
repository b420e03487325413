// Runs the wrangler that this package pins. Its words are read below, so another version may not stand in for it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { stripVTControlCharacters } from 'node:util'
import { toolFolder } from '../cloudflare-tools.ts'

export interface Ran {
  ok: boolean
  stdout: string
  stderr: string
}

/** With `reportTo`, the user sees and answers wrangler, which writes what it did to that file as JSON lines. */
export type Wrangler = (args: string[], reportTo?: string) => Promise<Ran>

/** Left alone, wrangler reports its use to Cloudflare even in a dry run. */
const OFFLINE = { WRANGLER_SEND_METRICS: 'false', WRANGLER_SEND_ERROR_REPORTS: 'false' }

export const runWrangler: Wrangler = async (args, reportTo) => {
  const home = await toolFolder('wrangler')
  // Either would send the upload to another Worker than the one whose secrets were looked at.
  const { WRANGLER_CI_OVERRIDE_NAME: _name, CLOUDFLARE_ENV: _env, ...inherited } = process.env
  const child = spawn(process.execPath, [join(home, 'bin/wrangler.js'), ...args], {
    env: {
      ...inherited,
      ...(args.includes('--dry-run') && OFFLINE),
      WRANGLER_LOG: 'log',
      WRANGLER_HIDE_BANNER: 'true',
      WRANGLER_OUTPUT_FILE_PATH: reportTo,
    },
    stdio: reportTo ? ['inherit', 2, 2] : ['ignore', 'pipe', 'pipe'],
  })
  const read = async (stream: NodeJS.ReadableStream | null): Promise<string> =>
    stream ? stripVTControlCharacters(await text(stream)) : ''
  const [stdout, stderr, [code]] = await Promise.all([read(child.stdout), read(child.stderr), once(child, 'close')])
  return { ok: code === 0, stdout, stderr }
}
