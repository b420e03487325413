// Installs the package as a user would, from `npm pack` and from a git URL, and uses it outside the checkout.
// Installing, and all that serves nothing, happen under the Node that ran npm, which may be as old as 20.
import assert from 'node:assert/strict'
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'

const root = join(import.meta.dirname, '../..')
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
const node = process.env.npm_node_execpath ?? process.execPath
const scratch = mkdtempSync(join(tmpdir(), 'egret-package-'))

const outside = Object.entries(process.env).filter(
  ([name]) => !/^(npm_(?!config)|npm_config_local|EGRET_|GIT_)/.test(name),
)
const paths = process.env.PATH!.split(delimiter).filter((path) => !path.startsWith(root))
const env = { ...Object.fromEntries(outside), PATH: [dirname(node), ...paths].join(delimiter), EGRET_CACHE_DIR: '' }
const OFFLINE = { npm_config_offline: 'true', npm_config_cache: join(scratch, 'empty-npm-cache') }
const MAX_INSTALL_MB = 30

const ADAPTERS = ['ai', 'langchain', 'openai-agents', 'claude-agent-sdk']
const SUBPATHS = Object.keys(manifest.exports)
  .filter((subpath) => !['./worker', './package.json'].includes(subpath))
  .flatMap((subpath) => (subpath.endsWith('*') ? ADAPTERS.map((name) => subpath.replace('*', name)) : subpath))
  .map((subpath) => manifest.name + subpath.slice(1))

const GUARDED = `import { Egret } from 'egret-gateway/sdk'
const ran = []
const tools = new Egret().session().wrap({
  'crm.get_customer': async () => ran.push('read'),
  'db.drop_table': async () => ran.push('drop'),
})
await tools['crm.get_customer']({ id: 7 })
await tools['db.drop_table']({ name: 'users' }).catch(() => undefined)
console.log(ran.join())`

function attempt(cwd: string, [command, ...args]: string[], more = {}) {
  return spawnSync(command!, args, { cwd, env: { ...env, ...more }, encoding: 'utf8', timeout: 900_000 })
}

function run(cwd: string, command: string[], more = {}) {
  const { status, stdout, stderr } = attempt(cwd, command, more)
  assert.equal(status, 0, `${command.join(' ')}\n${stdout}\n${stderr}`)
  return stdout.trim()
}

function packed() {
  run(root, ['npm', 'pack', '--pack-destination', scratch])
  return join(scratch, `${manifest.name}-${manifest.version}.tgz`)
}

/** The working tree as a repository of its own, so that what is not yet committed is tested too. */
function repository() {
  const copy = join(scratch, 'repository')
  for (const file of run(root, ['git', 'ls-files', '--cached', '--others', '--exclude-standard']).split('\n')) {
    if (existsSync(join(root, file))) cpSync(join(root, file), join(copy, file))
  }
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false']
  for (const step of [['init'], ['add', '.'], ['commit', '--message', 'Test']]) run(copy, [...git, ...step])
  return `git+${pathToFileURL(copy)}`
}

/** As `du` counts it, in whole blocks. */
function megabytesOf(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  return paths.reduce((sum, path) => sum + lstatSync(join(folder, path)).blocks * 512, 0) / 1e6
}

function checkInstall(app: string) {
  const megabytes = megabytesOf(join(app, 'node_modules'))
  assert.ok(megabytes < MAX_INSTALL_MB, `The install is ${megabytes} MB. Bundled libraries go in devDependencies.`)
  const notices = readFileSync(join(app, 'node_modules/egret-gateway/dist/THIRD-PARTY-NOTICES.txt'), 'utf8')
  // One each from the Worker, the console's pages and the command.
  for (const library of ['hono', '@fontsource-variable/inter', 'commander']) {
    assert.match(notices, new RegExp(`^${library} .*\\n\\n[^=]*Copyright`, 'm'))
  }
  return megabytes
}

const dryRun = (app: string, more = {}) =>
  attempt(app, [process.execPath, join(app, 'node_modules/.bin/egret'), 'deploy', '--dry-run'], more)

function linkInto(app: string, name: string) {
  const link = join(app, 'node_modules', name)
  mkdirSync(dirname(link), { recursive: true })
  if (!existsSync(link)) symlinkSync(join(root, 'node_modules', name), link)
}

/** With no copy of the pinned wrangler: a clear error offline, then one fetch, and after that no need of npm. */
function checkFetchedTools(app: string) {
  mkdirSync(join(app, 'node_modules/wrangler'))
  writeFileSync(join(app, 'node_modules/wrangler/package.json'), '{ "name": "wrangler", "version": "3.0.0" }')
  const offline = dryRun(app, OFFLINE)
  assert.match(offline.stderr, /could not be fetched.*npm install --save-dev --save-exact wrangler@\d/s)
  assert.deepEqual([offline.status, readdirSync(env.EGRET_CACHE_DIR)], [1, []])
  const first = dryRun(app)
  assert.equal(first.status, 0, first.stderr)
  assert.match(first.stderr, /^Fetching Cloudflare's tools/)
  console.log(`Cloudflare's tools take ${megabytesOf(env.EGRET_CACHE_DIR).toFixed(0)} MB of the cache.`)
}

function checkOwnTools(app: string) {
  for (const tool of ['wrangler', 'miniflare']) linkInto(app, tool)
  const { status, stderr } = dryRun(app, OFFLINE)
  assert.deepEqual([status, existsSync(env.EGRET_CACHE_DIR)], [0, false], stderr)
}

async function checkCommands(app: string) {
  const bin = join(app, 'node_modules/.bin/egret')
  const [major, minor] = run(app, [node, '-p', 'process.versions.node']).split('.').map(Number)
  if (major! < 22 || (major === 22 && minor! < 19)) assert.match(attempt(app, [bin, 'dev']).stderr, /Install Node 24/)

  run(app, [bin, 'init'])
  const [, schema] = /\$schema=(.*)/.exec(readFileSync(join(app, 'egret.yaml'), 'utf8'))!
  assert.equal(JSON.parse(readFileSync(join(app, schema!), 'utf8')).title, 'Egret tenant file')
  run(app, [bin, 'import', 'openapi', join(root, 'test/fixtures/openapi/shop.yaml'), '-o', 'shop.yaml'])
  run(app, [bin, 'check', 'shop.yaml'])
  const rules = '[{ id: no-drop, match: { tool: "db.drop*", after: [read] }, verdict: deny }]'
  writeFileSync(join(app, 'egret.yaml'), `policy: { rules: ${rules} }`)
  assert.match(run(app, [bin, 'policy', 'explain', 'crm.get_customer', '-c', 'egret.yaml']), /ALLOW/)

  const server = spawn(process.execPath, [bin, 'dev', '--port', '0', '--quiet'], {
    cwd: app,
    env: { ...env, ...OFFLINE },
    stdio: ['ignore', 'pipe', 2],
  })
  const closed = once(server, 'close')
  try {
    const [ready] = await Promise.race([once(createInterface(server.stdout!), 'line'), closed])
    const EGRET_URL = `${/http:\S+/.exec(ready)![0]}/t/acme`
    const operator = { EGRET_URL, EGRET_API_KEY: readFileSync(join(app, '.egret/operator-key'), 'utf8') }
    run(app, [bin, 'apply', '--yes'], operator)
    const EGRET_API_KEY = run(app, [bin, 'keys', 'create', '--role', 'agent', '--name', 'bot'], operator)
    assert.equal(run(app, [node, '--input-type=module', '-e', GUARDED], { EGRET_URL, EGRET_API_KEY }), 'read')
    // Records reach the log a moment after their calls are answered.
    for (let tries = 0; ; tries++) {
      run(app, [bin, 'export', 'bundle.jsonl', '--keys', 'jwks.json'], operator)
      const { counts } = JSON.parse(run(app, [bin, 'verify', 'bundle.jsonl', '--keys', 'jwks.json', '--json']))
      if (counts.verdicts.ALLOW === 1 && counts.verdicts.DENY === 1) break
      assert.ok(tries < 20, 'The bundle lacks the two calls.')
    }
    assert.match(run(app, [bin, 'doctor'], operator), /All \d+ checks passed/)
  } finally {
    server.kill()
    await closed
  }
  writeFileSync(
    join(app, 'changed.jsonl'),
    readFileSync(join(app, 'bundle.jsonl'), 'utf8').replaceAll('"DENY"', '"ALLOW"'),
  )
  assert.equal(attempt(app, [bin, 'verify', 'changed.jsonl', '--keys', 'jwks.json']).status, 1)
}

/** The frameworks' own declarations are theirs to answer for. */
function checkTypes(app: string, source: string, options: object) {
  writeFileSync(join(app, 'use.ts'), `type Typed<T> = 0 extends 1 & T ? never : true\n${source}`)
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', target: 'es2024', ...options }
  writeFileSync(join(app, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['use.ts'] }))
  const { stdout } = attempt(app, [process.execPath, join(root, 'node_modules/typescript/bin/tsc'), '--listFiles'])
  assert.match(stdout, /egret-gateway\/dist\/types/)
  const ours = stdout
    .split('\n')
    .filter((line) => /^(error|(use\.ts|tsconfig|node_modules\/egret-gateway).*: error)/.test(line))
  assert.deepEqual(ours, [])
}

function checkExports(app: string) {
  // The frameworks are the user's to bring, and nothing before this point had them.
  for (const peer of [...Object.keys(manifest.peerDependencies), '@types/node', '@cloudflare/workers-types']) {
    linkInto(app, peer)
  }
  const uses = SUBPATHS.flatMap((subpath, at) => {
    const list = `console.log(Object.keys(await import('${subpath}')).join())`
    const runner = subpath.includes('/sdk/') ? process.execPath : node
    const names = run(app, [runner, '--input-type=module', '-e', list]).split(',')
    const typed = names.map((name) => `export const ${name}${at}: Typed<typeof m${at}.${name}> = true`)
    return [`import * as m${at} from '${subpath}'`, ...typed]
  })
  checkTypes(app, uses.join('\n'), { types: ['node'] })

  // The Worker loads only in workerd, where `egret dev` has just run it.
  const worker = `import worker, { SessionObject } from 'egret-gateway/worker'
    export const typed: [Typed<typeof worker>, Typed<typeof SessionObject>] = [true, true]`
  checkTypes(app, worker, { lib: ['es2024'], types: ['@cloudflare/workers-types'] })
  run(app, [node, '--input-type=module', '-e', "fs.statSync(new URL(import.meta.resolve('egret-gateway/worker')))"])
}

try {
  const installs = [
    { name: 'npm pack', source: packed, checkTools: checkFetchedTools },
    { name: 'a git URL', source: repository, checkTools: checkOwnTools },
  ]
  for (const { name, source, checkTools } of installs) {
    const app = mkdtempSync(join(scratch, 'app-'))
    writeFileSync(join(app, 'package.json'), '{ "type": "module", "private": true }')
    run(app, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source()])
    const megabytes = checkInstall(app).toFixed(1)
    env.EGRET_CACHE_DIR = `${app}-cache`
    checkTools(app)
    await checkCommands(app)
    checkExports(app)
    console.log(
      `Installed from ${name} under Node ${run(app, [node, '-v'])}, in ${megabytes} MB: the commands and every export work.`,
    )
  }
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
