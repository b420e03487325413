import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { build } from 'esbuild'
import { buildConsoleAssets } from './build-console.ts'
import { noteLibraries } from './build-notices.ts'

const root: string = join(import.meta.dirname, '..')

/** Bundles the Worker into the one file that tests, `egret dev` and a deployment all run. */
export async function buildWorker(): Promise<void> {
  const outfile = join(root, 'dist/worker.js')
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: ['src/worker.ts'],
    outfile,
    bundle: true,
    write: false,
    format: 'esm',
    target: 'es2024',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*'],
    define: { CONSOLE_ASSETS: JSON.stringify(await buildConsoleAssets()) },
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'eof',
    plugins: [noteLibraries],
  })
  const bundle = outputFiles.map((file) => file.text).join('')
  if (bundle === (await readFile(outfile, 'utf8').catch(() => ''))) return
  // Renamed into place, so that a server starting meanwhile never reads half a file.
  const draft = `${outfile}.${process.pid}`
  await mkdir(dirname(outfile), { recursive: true })
  await writeFile(draft, bundle)
  await rename(draft, outfile)
}
