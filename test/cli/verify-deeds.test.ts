import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { chainOf, key, keySet, sealed } from '../support/deeds.ts'

const folder = mkdtempSync(join(tmpdir(), 'egret-deeds-'))
afterAll(() => rmSync(folder, { recursive: true }))

function file(name: string, content: string | object) {
  writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content, null, 2))
  return join(folder, name)
}

const keys = file('keys.json', keySet(key()))
const deeds = await chainOf(3)
const lines = (some: object[]) => some.map((deed) => `${JSON.stringify(deed)}\r\n`).join('')

/** The exit code, and then all that was printed. */
function egret(...args: string[]) {
  const main = join(import.meta.dirname, '../../scripts/egret.ts')
  return new Promise<string>((resolve) => {
    execFile(process.execPath, [main, 'verify-deeds', '--keys', keys, ...args], (error, stdout, stderr) =>
      resolve(`${error?.code ?? 0} ${stdout}${stderr}`),
    )
  })
}

it('exits 0 for a chain, a part after a trusted head, or one deed from the middle', async () => {
  expect(await egret(file('chain.txt', lines(deeds)))).toContain(`whose head is 3:${deeds[2]!.body_hash}`)
  const part = file('part.jsonl', lines(deeds.slice(1)))
  expect(await egret(part, '--after', `1:${deeds[0]!.body_hash}`)).toMatch(/^0 Valid: an unbroken chain of 2/)
  expect(await egret(file('one.json', deeds[1]!))).toMatch(/^0 Valid: deed 2 .* was not checked/)
})

it("exits 1 with the format's code", async () => {
  const gap = await egret(file('gap.jsonl', lines([deeds[0]!, deeds[2]!])), '--json')
  expect([gap[0], JSON.parse(gap.slice(2))]).toMatchObject(['1', { valid: false, code: 'chain_seq_gap', seq: 3 }])
  expect(await egret(file('bom.jsonl', `\uFEFF${lines(deeds)}`))).toMatch(/^1 Invalid: malformed.*byte order mark/)
  const twice = file('twice.json', keySet(key(), key()))
  expect(await egret(file('a.json', deeds[0]!), '--keys', twice)).toMatch(/^1 Invalid: seal_key_rejected.*twice\.json/)
})

it('exits 2 when undecided or misused', async () => {
  const newer = file('v2.json', await sealed((body) => (body.v = 2)))
  expect(await egret(newer)).toMatch(/^2 Undecided: unsupported_version at seq 1/)
  expect(await egret(join(folder, 'absent'))).toMatch(/^2 Cannot read .*ENOENT/)
})
