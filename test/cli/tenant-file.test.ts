import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { readTenantFile } from '../../src/cli/tenant-file.ts'

const folder = mkdtempSync(join(tmpdir(), 'egret-'))
const path = join(folder, 'tenant.yaml')
afterAll(() => rmSync(folder, { recursive: true }))

function read(content: string | Buffer) {
  writeFileSync(path, content)
  return readTenantFile(path)
}

const YAML = '# Acme\nperimeter:\n  domains: [acme.example]\nretention: { details: 30d }\n'
const FILE = { perimeter: { domains: ['acme.example'] }, retention: { details: '30d' } }

it.each([
  ['YAML', YAML],
  ['a BOM, CRLF and blank lines', `\ufeff${YAML.replaceAll('\n', '\r\n\r\n')}`],
  ['JSON indented with tabs', JSON.stringify(FILE, null, '\t')],
])('reads %s', (_, content) => {
  expect(read(content).file).toEqual(FILE)
})

it('applies defaults, also to a section with nothing under it', () => {
  expect(read('retention:\n').config.retention).toEqual({ details: '90d', context: '24h' })
})

it('gives each fault its line, in the order of the file', () => {
  const content =
    'policy:\n  rules:\n    - id: a\n      verdict: deny\n    - verdict: deny\nretention:\n  detials: 1d\n'
  expect(() => read(content)).toThrow(
    `${path}:5:7: policy.rules[1].id is required.\n${path}:7:3: retention.detials is not a known field.`,
  )
})

it.each([
  ['', 'is empty'],
  ['perimeter: [\nretention: 1', ':2:'],
  ['retention: {}\nretention: {}', ':2:1: retention is given twice'],
  ['limits:\n  per_key: { requests: 9007199254740993 }', ':2:14: limits.per_key.requests is a number too large'],
  ['catalogue:\n  __proto__: { op: delete }', ':2:3: catalogue.__proto__ is a reserved name'],
  ['retention:\n  details:\u00a030d', 'has a no-break space'],
  ['```yaml\nretention: {}\n```', ':1:1: This line is a Markdown fence'],
  ['// Acme\n{\n  "retention": {}\n}', ':1:1: A comment must begin with #'],
  ['perimeter:\u00a0{}\nretention: {}', ':1:10: This line has a no-break space'],
  ['limits: .inf', 'limits must be a finite number'],
  ['{}\n---\n{}', 'holds one YAML document'],
  [Buffer.from('\ufeff{}', 'utf16le'), 'is not UTF-8'],
])('names the cause for %j', (content, cause) => {
  expect(() => read(content)).toThrow(cause)
})
