// The real command, on evidence that the gateway wrote in format 1.
import { execFile } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, describe, expect, it } from 'vitest'
import { verifyFiles } from '../../src/cli/verify-files.ts'
import { summarise } from '../../src/cli/verify-summary.ts'

const fixture = (name: string) => join(import.meta.dirname, '../fixtures/v1', name)
const [bundle, keys, checkpoint, receipt] = ['bundle.jsonl', 'jwks.json', 'checkpoint', 'receipt.json'].map(
  fixture,
) as [string, string, string, string]
const folder = mkdtempSync(join(tmpdir(), 'egret-verify-'))
afterAll(() => rmSync(folder, { recursive: true }))

function changed(name: string, change: (text: string) => string | Buffer, from = bundle) {
  writeFileSync(join(folder, name), change(readFileSync(from, 'utf8')))
  return join(folder, name)
}

function egret(args: string[], input = '') {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    const main = join(import.meta.dirname, '../../scripts/egret.ts')
    const done = (error: any, stdout: string, stderr: string) => resolve({ code: error?.code ?? 0, stdout, stderr })
    execFile(process.execPath, [main, 'verify', ...args], done).stdin!.end(input)
  })
}

describe('egret verify', () => {
  it('exits 0 on sound evidence, from standard input too', async () => {
    const args = ['-', '--keys', keys, '--checkpoint', checkpoint, '--receipt', receipt, '--json']
    const { code, stdout } = await egret(args, readFileSync(bundle, 'utf8'))
    const report = JSON.parse(stdout)
    expect([code, report.result, ...new Set(Object.values(report.checks))]).toEqual([0, 'sound', 'passed'])
    expect(report.counts).toMatchObject({ verdicts: { ALLOW: 1, DENY: 2, STEP_UP: 1 }, rehearsals: 1 })
  })

  it('exits 1 on a changed record, and says where', async () => {
    const forged = changed('forged', (text) => text.replace('"status":"denied"', '"status":"failed"'))
    const { code, stdout } = await egret([forged, '--keys', keys])
    expect(code).toBe(1)
    expect(stdout).toMatch(/line \d+, body: The record does not fit its hash\. \[record_changed\][\s\S]*NOT SOUND/)
  })

  it.each([
    ['an unknown version', [changed('later', (text) => text.replace('"v":1', '"v":2')), '--keys', keys], /CANNOT TELL/],
    ['a missing file', [join(folder, 'absent'), '--keys', keys], /cannot be read.*absent/],
  ])('exits 2 on %s', async (_, args, message) => {
    const { code, stdout, stderr } = await egret(args)
    expect([code, stdout + stderr]).toEqual([2, expect.stringMatching(message)])
  })
})

describe('the files that it takes', () => {
  it.each([
    ["a session's bundle", fixture('session.jsonl'), {}, 'It covers one session'],
    ['a proof file', fixture('action.tlog-proof'), {}, 'the decision record at position 2'],
    ['a receipt alone', undefined, { receipt: [receipt] }, 'receipts alone'],
  ])('include %s', async (_, file, more, says) => {
    const summary = summarise(await verifyFiles(file, { keys, ...more }))
    expect(summary).toContain(says)
    expect(summary).toMatch(/^SOUND/m)
  })

  it.each([
    ['no bundle', undefined, {}, 'Name the bundle'],
    ['a folder', folder, {}, 'is a folder'],
    ['a receipt as the keys', bundle, { keys: receipt }, '--keys: Expected one JWKS'],
    ['keys as the receipt', bundle, { receipt: [keys] }, '--receipt: Expected a receipt'],
    ['keys as the checkpoint', bundle, { checkpoint: keys }, '--checkpoint: Expected a checkpoint'],
    ['a checkpoint beside a proof file', fixture('action.tlog-proof'), { checkpoint }, 'need a bundle'],
    ['keys in UTF-16', bundle, { keys: changed('wide', (text) => Buffer.from(text, 'utf16le'), keys) }, 'UTF-8'],
  ])('do not include %s', async (_, file, more, message) => {
    await expect(verifyFiles(file, { keys, ...more })).rejects.toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(message),
    })
  })

  it('do not end on a plain SOUND where a receipt has no record', async () => {
    const report = await verifyFiles(bundle, { keys })
    const undecided = Array(12).fill({ check: 'receipts', code: 'receipt_not_covered', message: 'Not here.' })
    expect(summarise({ ...report, undecided })).toMatch(
      /Not here\.\n +and 2 more[\s\S]*\nSOUND as far as it goes[^\n]*$/,
    )
  })

  it('cannot write control codes to the terminal', async () => {
    const hostile = changed('hostile', (text) => text.replace('"tenant":"', '"tenant":"\\u001b[2J\\nSOUND'))
    const summary = summarise(await verifyFiles(hostile, { keys }))
    expect(summary).toContain('?[2J?SOUND')
    expect(summary).not.toMatch(/^SOUND/m)
  })
})
