// The package as it is built, used from outside the sources.
import { execFile } from 'node:child_process'
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { build } from 'esbuild'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { buildModules, buildTypes } from '../../scripts/build-package.ts'
import { type Gateway, startGateway, type TestTenant } from '../support/gateway.ts'
import { POLICY } from './support.ts'

const root = join(import.meta.dirname, '../..')
const home = mkdtempSync(join(tmpdir(), 'egret-package-'))
const read = (path: string) => readFileSync(join(home, path), 'utf8')
const write = (path: string, text: string) => writeFileSync(join(home, path), text)

/** What the program printed, or else what it failed with. */
const output = (program: string, args: string[], env = {}) =>
  new Promise<string>((resolve) => {
    const options = { cwd: home, env: { ...process.env, NO_COLOR: '1', ...env } }
    execFile(program, args, options, (error, stdout) => resolve((stdout + (error?.message ?? '')).trim()))
  })

let gateway: Gateway
let tenant: TestTenant
beforeAll(async () => {
  cpSync(join(root, 'package.json'), join(home, 'package.json'))
  symlinkSync(join(root, 'node_modules'), join(home, 'node_modules'))
  await buildModules(join(home, 'dist'))
  gateway = await startGateway()
  tenant = await gateway.tenant({ policy: POLICY })
  write(
    'guarded.js',
    `import { Egret, generateSigningKey } from 'egret-gateway/sdk'
    export async function guarded() {
      const baseUrl = '${tenant.url}'
      const signingKey = await generateSigningKey()
      const signing_key = { kid: signingKey.kid, public_key: signingKey.public_key }
      const minted = await fetch(baseUrl + '/v1/keys', {
        method: 'POST',
        headers: { authorization: 'Bearer ${tenant.admin.key}', 'content-type': 'application/json' },
        body: JSON.stringify({ role: 'agent', name: 'bot', signing_key }),
      })
      const apiKey = (await minted.json()).key
      const receiptKeys = await new Egret({ baseUrl, apiKey, fetch }).keys()
      const egret = new Egret({ baseUrl, apiKey, signingKey, receiptKeys })
      const tools = egret.session().wrap({ search: (_, { actionId }) => actionId, drop_table: () => 'ran' })
      const { status } = await egret.get(await tools.search({ q: 'a' }, { id: 'call_1' }))
      return status + ' ' + (await tools.drop_table({}).catch((error) => error.code))
    }`,
  )
  write('main.js', "import { guarded } from './guarded.js'; console.log(await guarded())")
})
afterAll(async () => {
  await gateway.close()
  rmSync(home, { recursive: true })
})

const GUARDED = 'executed policy_deny'

it('runs a signed, guarded call on Node', async () => {
  expect(await output(process.execPath, ['main.js'])).toBe(GUARDED)
})

it('runs it on Deno', async () => {
  const args = [
    'run',
    '--node-modules-dir=manual',
    '--no-lock',
    '--cached-only',
    `--allow-net=${new URL(gateway.url).host}`,
    'main.js',
  ]
  const env = { DENO_NO_UPDATE_CHECK: '1', DENO_DIR: join(home, 'deno') }
  expect(await output(join(root, 'node_modules/.bin/deno'), args, env)).toBe(GUARDED)
})

it('runs it in a Worker with no compatibility flags, from before Node was built in', async () => {
  write(
    'worker.js',
    "import { guarded } from './guarded.js'; export default { fetch: async () => new Response(await guarded()) }",
  )
  const { outputFiles } = await build({
    entryPoints: [join(home, 'worker.js')],
    bundle: true,
    format: 'esm',
    write: false,
  })
  const workers = [{ name: 'app', modules: true, script: outputFiles[0]!.text, compatibilityDate: '2025-01-01' }]
  const miniflare = new Miniflare(convertV4MiniflareOptions({ host: '127.0.0.1', cf: false, workers }))
  try {
    expect(await (await fetch(await miniflare.ready)).text()).toBe(GUARDED)
  } finally {
    await miniflare.dispose()
  }
})

it.each([
  ['sdk', 13, /^$/],
  ['sdk/ai', 2, /^ai$/],
  ['sdk/langchain', 2, /^@langchain\/core\//],
  ['sdk/openai-agents', 2, /^@openai\/agents$/],
  ['sdk/claude-agent-sdk', 2, /^$/],
])('keeps ./%s within %d KiB gzipped, with nothing of the server', (name, kib, libraries) => {
  const code = read(`dist/${name}.js`)
  expect(gzipSync(code, { level: 9 }).length).toBeLessThanOrEqual(kib * 1024)
  const imported = Array.from(code.matchAll(/(?:from|import)"([^"]+)"/g), ([, path]) => path!)
  expect(imported.filter((path) => !libraries.test(path))).toEqual([])
  const { sources } = JSON.parse(read(`dist/${name}.js.map`))
  expect(sources.filter((path: string) => !/\/src\/(sdk|core)\//.test(path))).toEqual([])
})

it.each(['sdk', 'verify', 'deeds', 'core'])(
  'exports from ./%s what docs/reference/package.md lists, and no more',
  async (name) => {
    const sections = readFileSync(join(root, 'docs/reference/package.md'), 'utf8').split('\n## ')
    const rows = sections.find((section) => section.startsWith(`\`./${name}\``))!.match(/^- .*/gm)!
    const listed = rows.flatMap((row) => row.match(/(?<=`)\w+(?=`)/g))
    expect(Object.keys(await import(join(home, `dist/${name}.js`))).sort()).toEqual(listed.sort())
  },
)

it("compiles the manual's examples, and refuses what its types should", async () => {
  buildTypes(join(home, 'dist'))
  const pages = ['guides/use-the-sdk.md', 'reference/sdk.md'].map((page) =>
    readFileSync(join(root, 'docs', page), 'utf8'),
  )
  const examples = [...pages.join('').matchAll(/^```ts\n(.*?)^```/gms)]
  expect(examples.length).toBeGreaterThan(6)
  for (const [at, [, code]] of examples.entries()) write(`example-${at + 1}.ts`, code!)
  for (const name of ['types', 'manual'])
    cpSync(join(import.meta.dirname, `${name}.fixture.ts`), join(home, `${name}.ts`))
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2023', types: ['node'], skipLibCheck: true }
  write('tsconfig.json', JSON.stringify({ compilerOptions, include: ['*.ts'] }))
  expect(await output(join(root, 'node_modules/.bin/tsc'), ['--noEmit'])).toBe('')
})
