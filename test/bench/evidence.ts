// Fills a real Ledger, exports it through the Worker and verifies the file: `node test/bench/evidence.ts [ACTIONS]`.
// Times are CPU seconds read from /proc, so it runs on Linux only. The Worker's heap is held to 128 MB.
import { execFileSync, spawnSync } from 'node:child_process'
import { createWriteStream, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { buildWorker } from '../../scripts/build-worker.ts'
import { indexCatalogue } from '../../src/core/policy/catalogue.ts'
import { compilePolicy } from '../../src/core/policy/compile.ts'
import { ok, startGateway } from '../support/gateway.ts'
import { memoryLedger } from '../support/memory-ledger.ts'
import { ScriptedLog, SIGNER } from '../support/scripted-log.ts'

const ACTIONS = Number(process.argv[2] ?? 100_000)
const CALLS_PER_SESSION = 10
const RECORDS_PER_SESSION = 1 + 3 * CALLS_PER_SESSION
const SESSIONS_PER_BATCH = 100
const TOOLS = ['crm.get_customer', 'crm.list_orders', 'docs.search', 'crm.update_note']

const PARSE_AND_HASH = `
  import { createHash } from 'node:crypto'
  import { createReadStream } from 'node:fs'
  import { createInterface } from 'node:readline'
  for await (const line of createInterface({ input: createReadStream(process.argv[1]) })) {
    JSON.parse(line)
    createHash('sha256').update(line).digest()
  }`
// A child's `maxRSS` starts at its parent's, so its own peak is read from /proc.
const REPORT_USAGE = `data:text/javascript,import { readFileSync } from 'node:fs';
  const peak = () => Number(readFileSync('/proc/self/status', 'utf8').split('VmHWM:')[1].split('kB')[0]);
  process.on('exit', () => console.error(JSON.stringify({ ...process.resourceUsage(), peak: peak() })))`

function measure(...args: string[]) {
  const { status, stderr, stdout } = spawnSync(process.execPath, ['--import', REPORT_USAGE, ...args], {
    encoding: 'utf8',
  })
  if (status !== 0) throw new Error(stdout + stderr)
  const usage = JSON.parse(stderr.trim().split('\n').at(-1)!)
  return { seconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6, mib: Math.round(usage.peak / 1024) }
}

function sessionRange(log: ScriptedLog) {
  log.written.length = 0
  const session = log.session()
  for (let call = 0; call < CALLS_PER_SESSION; call++) session.run(TOOLS[call % TOOLS.length]!)
  return { chain: session.name, from: 0, records: log.written.map(({ record }) => record.body) }
}

process.env.MINIFLARE_WORKERD_V8_FLAGS = '--max-old-space-size=128'
await buildWorker()
const folder = mkdtempSync(join(tmpdir(), 'egret-bench-'))
const gateway = await startGateway({ stateDir: join(folder, 'state') })
try {
  const pid = execFileSync('pgrep', ['-P', String(process.pid), 'workerd'], { encoding: 'utf8' }).trim()
  const workerSeconds = () => {
    const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15)
    return (Number(user) + Number(system)) / 100
  }
  const tenant = await gateway.tenant()
  const keys = await ok(tenant.anonymous.get('/.well-known/jwks.json'))
  await ok(tenant.agent.post('/v1/actions', { tool: TOOLS[0], args: {}, mode: 'caller', session: 'first' }))
  const [, , policy, catalogue] = (await ok(tenant.auditor.get('/v1/evidence?session=first'))).split('\n')
  const log = new ScriptedLog(keys.tenant)
  log.policy = compilePolicy(JSON.parse(policy).document)
  log.catalogue = indexCatalogue(JSON.parse(catalogue).document)
  log.now = Date.now()

  const ledger: any = (await gateway.miniflare.getDurableObjectNamespace('LEDGER')).getByName(keys.tenant)
  // The local R2 and the way into the object run in the measured process too, so the logic is also timed alone.
  const alone = memoryLedger(keys.tenant, SIGNER).ledger
  let size = 0
  const fill = async (records: number) => {
    const start = { size, seconds: workerSeconds() }
    let aloneSeconds = 0
    while (size < records) {
      const ranges = Array.from({ length: SESSIONS_PER_BATCH }, () => sessionRange(log))
      await ledger.append(keys.tenant, ranges)
      const before = process.threadCpuUsage()
      await alone.append(ranges)
      await alone.archive()
      const { user, system } = process.threadCpuUsage(before)
      aloneSeconds += (user + system) / 1e6
      size += SESSIONS_PER_BATCH * RECORDS_PER_SESSION
    }
    await ledger.archive(keys.tenant)
    const rate = (seconds: number) => Math.round((size - start.size) / seconds)
    console.log(
      `append up to ${size}: ${rate(workerSeconds() - start.seconds)} a second; logic alone ${rate(aloneSeconds)}`,
    )
  }
  const exported = (ACTIONS / CALLS_PER_SESSION) * RECORDS_PER_SESSION
  for (const share of [0.2, 1]) await fill(share * exported)

  const [bundle, keysFile] = [join(folder, 'bundle.jsonl'), join(folder, 'jwks.json')]
  writeFileSync(keysFile, JSON.stringify(keys))
  const before = workerSeconds()
  const response = await fetch(`${tenant.url}/v1/evidence`, {
    headers: { authorization: `Bearer ${tenant.auditor.key}` },
  })
  await pipeline(response.body!, createWriteStream(bundle))
  console.log(
    `export: ${Math.round(statSync(bundle).size / 2 ** 20)} MiB in ${(workerSeconds() - before).toFixed(1)} s`,
  )

  const floor = measure('--input-type=module', '--eval', PARSE_AND_HASH, bundle)
  const verify = measure(join(import.meta.dirname, '../../scripts/egret.ts'), 'verify', bundle, '--keys', keysFile)
  console.log(`parse and hash: ${floor.seconds.toFixed(1)} s, ${floor.mib} MiB`)
  console.log(
    `egret verify: ${verify.seconds.toFixed(1)} s, ${verify.mib} MiB, ${(verify.seconds / floor.seconds).toFixed(1)} times`,
  )

  for (const share of [1.42, 1.62]) await fill(share * exported)
} finally {
  await gateway.close()
  rmSync(folder, { recursive: true })
}
