import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { expect, test } from 'vitest'

const SRC = join(import.meta.dirname, '../src')
const SERVER = ['console', 'delivery', 'doors', 'objects', 'outbound']
const BELOW_SERVER = ['core', 'deedglass', 'gate', 'ledger', 'platform', 'tenancy']

/** What each folder of `src` may import besides itself. `node:` and `cloudflare:` stand for the runtimes' modules. */
const MAY_IMPORT: Record<string, string[]> = {
  core: [],
  deedglass: ['core'],
  gate: ['core'],
  ledger: ['core', 'gate'],
  platform: ['core', 'gate', 'ledger'],
  tenancy: ['core', 'gate', 'platform'],
  outbound: BELOW_SERVER,
  objects: [...BELOW_SERVER, 'outbound', 'cloudflare:'],
  delivery: [...BELOW_SERVER, 'outbound', 'objects'],
  doors: [...BELOW_SERVER, 'outbound', 'objects'],
  console: [...BELOW_SERVER, 'outbound', 'objects', 'doors'],
  'worker.ts': [...BELOW_SERVER, ...SERVER],
  sdk: ['core'],
  cli: ['core', 'deedglass', 'sdk', 'node:'],
}

const layerOf = (path: string) => relative(SRC, path).split('/')[0] as string

test('imports point inward', () => {
  const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file))
  const imports = files.flatMap((file) => {
    const specifiers = readFileSync(join(SRC, file), 'utf8').matchAll(
      /(?:from |import\(|^import )'(\.[^']+|node:|cloudflare:)/gm,
    )
    return Array.from(specifiers, ([, specifier = '']) => ({
      file,
      from: layerOf(join(SRC, file)),
      to: specifier.startsWith('.') ? layerOf(join(SRC, dirname(file), specifier)) : specifier,
    }))
  })
  expect(imports).toContainEqual({ file: 'worker.ts', from: 'worker.ts', to: 'objects' })
  const outward = imports.filter(({ from, to }) => from !== to && !MAY_IMPORT[from]?.includes(to))
  expect(outward.map(({ file, to }) => `${file} imports ${to}`)).toEqual([])
})
