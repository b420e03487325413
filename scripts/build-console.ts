import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { build } from 'esbuild'
import type { Asset, AssetName } from '../src/console/assets.ts'
import { noteLibraries } from './build-notices.ts'

const folder: string = join(import.meta.dirname, '../src/console')

async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: folder,
    entryPoints: [entry],
    bundle: true,
    write: false,
    minify: true,
    format: 'esm',
    loader: { '.woff2': 'dataurl' },
    legalComments: 'eof',
    plugins: [noteLibraries],
  })
  return outputFiles.map((file) => file.text).join('')
}

function asset(name: AssetName, type: string, text: string): Asset {
  return { file: name.replace('.', `.${createHash('sha256').update(text).digest('hex').slice(0, 12)}.`), type, text }
}

/** The files that the console serves to a browser. */
export async function buildConsoleAssets(): Promise<Record<AssetName, Asset>> {
  return {
    'console.css': asset('console.css', 'text/css', await bundle('styles/console.css')),
    'console.js': asset('console.js', 'text/javascript', await bundle('browser/console.ts')),
    'verify.js': asset('verify.js', 'text/javascript', await bundle('browser/verify.tsx')),
    'icon.svg': asset('icon.svg', 'image/svg+xml', await readFile(join(folder, 'icon.svg'), 'utf8')),
  }
}
