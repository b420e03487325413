// Wrangler and Miniflare, with workerd, are ten times the size of the rest, and only `dev` and `deploy` use them.
// So they are no dependency of the package: those commands find them, or fetch them on first use.
import { once } from 'node:events'
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import spawn from 'cross-spawn'
import { CommandFailure } from './failure.ts'
import { tidying } from './files.ts'
import { PACKAGE_ROOT } from './package-root.ts'
import { remark } from './terminal.ts'

const TOOLS = ['wrangler', 'miniflare'] as const
type Tool = (typeof TOOLS)[number]

const NPM_INSTALL = [
  ...['install', '--global=false', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'],
  // workerd's program is an optional dependency, one for each platform.
  '--include=optional',
  // Left alone, npm takes over a minute to find that it is offline.
  '--fetch-retry-mintimeout=1000',
  '--fetch-retry-maxtimeout=2000',
]

function manifestIn(folder: string): { version: string; devDependencies: Record<Tool, string> } {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
}

/** The versions that this package is tested with. Wrangler's words are read, so no other may stand in. */
function pinned(tool: Tool): string {
  return manifestIn(PACKAGE_ROOT).devDependencies[tool]
}

/** The pinned copy that a module in `folder` would import, if workerd's program for this platform is with it. */
function copyFrom(folder: string, tool: Tool): string | undefined {
  try {
    const manifest = createRequire(join(folder, 'package.json')).resolve(`${tool}/package.json`)
    if (manifestIn(dirname(manifest)).version !== pinned(tool)) return undefined
    createRequire(manifest)('workerd')
    return dirname(manifest)
  } catch {
    return undefined
  }
}

function cacheFolder(): string {
  const { EGRET_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env
  const cache = EGRET_CACHE_DIR || join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), '.cache'), 'egret')
  return resolve(cache, `wrangler-${pinned('wrangler')}-${process.platform}-${process.arch}`)
}

async function install(draft: string): Promise<void> {
  const dependencies = Object.fromEntries(TOOLS.map((tool) => [tool, pinned(tool)]))
  writeFileSync(join(draft, 'package.json'), JSON.stringify({ private: true, dependencies }))
  // A project may name its registry there, and with it a token that must not stay in the cache.
  if (existsSync('.npmrc')) copyFileSync('.npmrc', join(draft, '.npmrc'))
  const npm = spawn('npm', NPM_INSTALL, { cwd: draft, stdio: ['ignore', 'ignore', 'pipe'] })
  const [said, [code]] = await Promise.all([text(npm.stderr as NodeJS.ReadableStream), once(npm, 'close')])
  rmSync(join(draft, '.npmrc'), { force: true })
  if (code !== 0) throw new Error(said.trim())
  // npm passes over an optional dependency that it cannot fetch.
  if (!TOOLS.every((tool) => copyFrom(draft, tool)))
    throw new Error("npm did not install workerd's program for this platform.")
}

/** Installs beside `folder` and renames, so that neither an interruption nor a second command leaves half a copy. */
async function fetchInto(folder: string): Promise<void> {
  mkdirSync(dirname(folder), { recursive: true })
  const draft = mkdtempSync(`${folder}.partial-`)
  const remove = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 })
  await tidying(
    () => remove(draft),
    async () => {
      await install(draft)
      if (TOOLS.every((tool) => copyFrom(folder, tool))) return
      remove(folder)
      renameSync(draft, folder)
    },
  )
}

/** The tool's folder: the project's own copy, or else the one in the user's cache, which is fetched if need be. */
export async function toolFolder(tool: Tool): Promise<string> {
  const cache = cacheFolder()
  for (const folder of [PACKAGE_ROOT, process.cwd(), cache]) {
    const found = copyFrom(folder, tool)
    if (found) return found
  }
  const wanted = TOOLS.map((name) => `${name}@${pinned(name)}`).join(' ')
  remark(`Fetching Cloudflare's tools with npm, this once: ${wanted}, about 300 MB, into ${cache}`)
  await fetchInto(cache).catch((error: Error) => {
    throw new CommandFailure(
      `Cloudflare's tools could not be fetched:\n\n${error.message}\n\n` +
        'This needs npm, its registry, and a folder to write to, which EGRET_CACHE_DIR can name. ' +
        `To work offline, add them to your project beforehand: npm install --save-dev --save-exact ${wanted}`,
    )
  })
  return join(cache, 'node_modules', tool)
}
