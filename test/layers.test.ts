import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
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

const layerOf = (path: string) => path.split('/')[0] as string

const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((file) => /\.tsx?$/.test(file))

/** What each file imports, types included: another file's path, or the prefix of a runtime's module. */
const importsOf = new Map(
  files.map((file) => {
    const specifiers = readFileSync(join(SRC, file), 'utf8').matchAll(
      /(?:from |import\(|^import )'(\.[^']+|node:|cloudflare:)/gm,
    )
    return [file, Array.from(specifiers, ([, to = '']) => (to.startsWith('.') ? join(dirname(file), to) : to))]
  }),
)

test('imports point inward', () => {
  const imports = [...importsOf].flatMap(([file, targets]) =>
    targets.map((target) => ({ file, from: layerOf(file), to: layerOf(target) })),
  )
  expect(imports).toContainEqual({ file: 'worker.ts', from: 'worker.ts', to: 'objects' })
  const outward = imports.filter(({ from, to }) => from !== to && !MAY_IMPORT[from]?.includes(to))
  expect(outward.map(({ file, to }) => `${file} imports ${to}`)).toEqual([])
})

function cyclesIn(graph: Map<string, string[]>): string[] {
  const cycles: string[] = []
  const seen = new Set<string>()
  const visit = (file: string, trail: string[]) => {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(' -> '))
    if (seen.has(file)) return
    seen.add(file)
    for (const next of graph.get(file) ?? []) visit(next, [...trail, file])
  }
  for (const file of graph.keys()) visit(file, [])
  return cycles
}

test('no import leads back to its file, even for a type', () => {
  expect(cyclesIn(new Map(Object.entries({ a: ['b'], b: ['c', 'a'] })))).toEqual(['a -> b -> a'])
  expect(cyclesIn(importsOf)).toEqual([])
})
