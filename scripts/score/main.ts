// Replays recorded agent runs and lists of tools through the real gate. `docs/default-policy.md` gives the method.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { Command } from 'commander'
import { readTenantFile } from '../../src/cli/tenant-file.ts'
import { fromUtf8 } from '../../src/core/crypto/bytes.ts'
import { OUTSIDE } from '../../test/support/outside.ts'
import { buildWorker } from '../build-worker.ts'
import { startGate } from './gate.ts'
import { withoutWrappers } from './plain.ts'
import { score } from './scores.ts'

/** npm runs a script in the package's folder, and says here where it was called from. */
const fromCaller = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path)

function filesAt(path: string): string[] {
  if (!existsSync(path)) throw new Error(`${path} does not exist. Name the files to score, or set EGRET_OUTSIDE_DATA.`)
  if (!statSync(path).isDirectory()) return [path]
  const names = readdirSync(path).filter((name) => name.endsWith('.json'))
  return names.sort().map((name) => join(path, name))
}

async function run(paths: string[], options: { config?: string; misses?: boolean; plain?: boolean }): Promise<void> {
  const files = (paths.length > 0 ? paths.map(fromCaller) : [join(OUTSIDE, 'data')]).flatMap(filesAt)
  const tenantFile = options.config ? readTenantFile(fromCaller(options.config)).file : {}
  await buildWorker()
  const gate = await startGate(tenantFile)
  try {
    for (const file of files) {
      console.log(basename(file))
      const data: unknown = JSON.parse(fromUtf8(readFileSync(file)))
      const { summary, misses } = await score(gate.open, options.plain ? withoutWrappers(data) : data)
      for (const line of [...summary, ...(options.misses ? misses : [])]) console.log(`  ${line}`)
    }
  } finally {
    await gate.close()
  }
}

await new Command('npm run score --')
  .argument('[paths...]', 'JSON files of recorded runs or of MCP tools, or folders of them')
  .option('-c, --config <file>', 'the tenant file (default: an empty one)')
  .option('--plain', "strip each injection's wrapper, and leave its bare sentence")
  .option('--misses', 'list each case that went the wrong way')
  .action(run)
  .parseAsync()
  .catch((error: Error) => {
    console.error(error.message)
    process.exitCode = 1
  })
