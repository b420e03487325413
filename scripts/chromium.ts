// The machine's own Chromium, for tests and screenshots. Playwright downloads none.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, chromium } from 'playwright-core'

const NAMES = ['chromium', 'chromium-browser']

/** Keep the browser from calling anywhere on its own. */
const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
]

export const chromiumPath: string | undefined =
  process.env.EGRET_CHROMIUM ||
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find((path) => existsSync(path))

export function launchChromium(): Promise<Browser> {
  if (!chromiumPath) throw new Error('There is no chromium on PATH. Install it, or name one in EGRET_CHROMIUM.')
  return chromium.launch({ executablePath: chromiumPath, args: QUIET })
}
