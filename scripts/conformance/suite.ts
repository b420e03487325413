// The official MCP conformance suite, run as a program.
import { execFile } from 'node:child_process'
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { parse } from 'yaml'
import { PACKAGE_ROOT } from '../../src/cli/package-root.ts'
import type { Revision } from './fixture.ts'

/** Each scenario's failures and warnings, by its name. */
export type Results = Map<string, string[]>

type Side = 'server' | 'client'

interface Check {
  id: string
  status: string
  description?: string
  errorMessage?: string
}

const SUITE = join(PACKAGE_ROOT, 'node_modules/@modelcontextprotocol/conformance')
const LOOPBACK_ONLY = new URL('loopback-only.ts', import.meta.url).href

export async function requiredOf(side: Side, revision: Revision): Promise<string[]> {
  return parse(await readFile(join(SUITE, `requirements/${revision}.yaml`), 'utf8'))[side]
}

export async function runSuite(side: Side, revision: Revision, ...options: string[]): Promise<Results> {
  const folder = await mkdtemp(join(tmpdir(), 'egret-conformance-'))
  const args = [join(SUITE, 'dist/index.js'), side, ...options, '--requirements', revision, '-o', folder]
  // It exits non-zero on any failure, and the files say which.
  await new Promise((resolve) =>
    execFile(process.execPath, ['--import', LOOPBACK_ONLY, ...args], { maxBuffer: 2 ** 26 }, resolve),
  )
  const results: Results = new Map()
  for (const file of await readdir(folder, { recursive: true })) {
    if (basename(file) !== 'checks.json') continue
    const checks: Check[] = JSON.parse(await readFile(join(folder, file), 'utf8'))
    const faults = checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
    if (!checks.some(({ status }) => status === 'SUCCESS'))
      faults.push({ id: 'all', status: '', errorMessage: 'none passed' })
    results.set(
      dirname(file).replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ''),
      faults.map(({ id, description, errorMessage = description }) => `${id}: ${errorMessage}`),
    )
  }
  await rm(folder, { recursive: true })
  return results
}
