// All of the package but the Worker. `exports` and `bin` in package.json name what is made here.
import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { type BuildOptions, build } from 'esbuild'
import { TENANT_SCHEMA_FILE, tenantFileJsonSchema } from '../src/core/config/json-schema.ts'
import { NOTICES_FILE, noteLibraries, notices } from './build-notices.ts'

const root: string = join(import.meta.dirname, '..')

/** Each is one file with its libraries inside, which loads in under half the time and needs no bundler. */
const STANDALONE: Record<string, string> = {
  sdk: 'src/sdk/index.ts',
  'sdk/ai': 'src/sdk/adapters/ai.ts',
  'sdk/langchain': 'src/sdk/adapters/langchain.ts',
  'sdk/openai-agents': 'src/sdk/adapters/openai-agents.ts',
  'sdk/claude-agent-sdk': 'src/sdk/adapters/claude-agent-sdk.ts',
  verify: 'src/core/verify/index.ts',
  core: 'src/core/index.ts',
  deeds: 'src/deedglass/index.ts',
}
const FRAMEWORKS = ['ai', '@langchain/*', '@openai/agents', '@anthropic-ai/claude-agent-sdk']
/** Libraries in CommonJS load Node's own modules with it. */
const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);"

/** Writes the JavaScript of every subpath and of the `egret` command under `outdir`. */
export async function buildModules(outdir: string): Promise<void> {
  const shared: BuildOptions = {
    absWorkingDir: root,
    outdir,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    plugins: [noteLibraries],
  }
  await Promise.all([
    build({
      ...shared,
      entryPoints: STANDALONE,
      external: FRAMEWORKS,
      minify: true,
      sourcemap: true,
      legalComments: 'eof',
    }),
    // Split, so that a command loads only what it uses. Every chunk is two folders below the package's root, as
    // the files in src/cli are.
    build({
      ...shared,
      entryPoints: { 'cli/main': 'src/cli/main.ts' },
      chunkNames: 'cli/[name]-[hash]',
      splitting: true,
      platform: 'node',
      // A library's `main` may be a UMD file, whose imports a bundler cannot follow.
      mainFields: ['module', 'main'],
      banner: { js: REQUIRE },
    }),
  ])
}

export function buildTypes(outdir: string): void {
  const tsc = join(root, 'node_modules/typescript/bin/tsc')
  const options = ['-p', 'scripts/tsconfig.types.json', '--outDir', join(outdir, 'types')]
  execFileSync(process.execPath, [tsc, ...options], { cwd: root, stdio: 'inherit' })
}

export function buildTenantSchema(): void {
  mkdirSync(join(root, 'dist'), { recursive: true })
  writeFileSync(join(root, 'dist', TENANT_SCHEMA_FILE), `${JSON.stringify(tenantFileJsonSchema(), null, 2)}\n`)
}

/** Comes after `buildWorker`, whose libraries the notices must name too. */
export async function buildPackage(): Promise<void> {
  const dist = join(root, 'dist')
  for (const folder of ['cli', 'sdk', 'types']) rmSync(join(dist, folder), { recursive: true, force: true })
  await buildModules(dist)
  writeFileSync(join(dist, NOTICES_FILE), notices())
  buildTenantSchema()
  buildTypes(dist)
}
