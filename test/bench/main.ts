// `npm run bench -- [MEASUREMENT] [--json]`. docs/performance.md gives each method. It reads /proc, so it needs Linux.
import { cpus, totalmem } from 'node:os'
import { parseArgs } from 'node:util'
import { buildWorker } from '../../scripts/build-worker.ts'
import { compare } from './compare.ts'
import { cost } from './cost.ts'
import { lag } from './lag.ts'
import { overload } from './overload.ts'
import { startChild, stopAll } from './processes.ts'
import { rollout } from './rollout.ts'
import { scale } from './scale.ts'
import { startup } from './startup.ts'

const MEASUREMENTS = { compare, scale, lag, overload, cost, rollout, startup }

const { values, positionals } = parseArgs({ options: { json: { type: 'boolean' } }, allowPositionals: true })
const [name = 'compare'] = positionals
if (!Object.hasOwn(MEASUREMENTS, name)) {
  console.error(`There is no measurement "${name}". Choose from: ${Object.keys(MEASUREMENTS).join(', ')}.`)
  process.exit(2)
}

await buildWorker()
try {
  const measured = await MEASUREMENTS[name as keyof typeof MEASUREMENTS](await startChild('upstream.ts'))
  const machine = `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`
  if (values.json) console.log(JSON.stringify({ machine, ...measured }, null, 2))
  else {
    console.log(machine)
    for (const [title, table] of Object.entries(measured)) {
      console.log(`\n${title}`)
      console.table(table)
    }
  }
} finally {
  await stopAll()
}
