// Prints the SDK's sizes, its cold import and its own time for a call. Times are the least of several runs.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { cpus } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { gzipSync } from 'node:zlib'
import { buildModules } from '../../scripts/build-package.ts'

const dist = join(import.meta.dirname, '../../dist')
const sdkUrl = pathToFileURL(join(dist, 'sdk.js')).href
await buildModules(dist)

const print = (what: string, figure: number, unit: string, budget?: number) => {
  const over = budget !== undefined && figure > budget ? ', OVER' : ''
  const against = budget === undefined ? '' : `(budget ${budget}${over})`
  console.log(`${what.padEnd(44)}${figure.toPrecision(3).padStart(7)} ${unit.padEnd(4)}${against}`)
}
const kib = (bytes: Uint8Array) => gzipSync(bytes, { level: 9 }).length / 1024

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`)
const adapters = ['ai', 'langchain', 'openai-agents', 'claude-agent-sdk'].map((name) => [`sdk/${name}`, 2] as const)
for (const [name, budget] of [['sdk', 12], ...adapters, ['verify', 18]] as const) {
  print(`./${name}, gzipped`, kib(readFileSync(join(dist, `${name}.js`))), 'KiB', budget)
}

// CPU time bounds the time on an idle machine, and is not stretched by a busy one.
const timeImport = `const [from, cpu] = [performance.now(), process.cpuUsage()]
  await import('${sdkUrl}')
  const { user, system } = process.cpuUsage(cpu)
  console.log(Math.min(performance.now() - from, (user + system) / 1000))`
const imports = Array.from({ length: 20 }, () =>
  Number(execFileSync(process.execPath, ['--input-type=module', '-e', timeImport], { encoding: 'utf8' })),
)
print('cold import of ./sdk', Math.min(...imports), 'ms', 30)

const at = Date.now()
const dimension = { value: 'unknown', source: 'unknown' }
const answer = JSON.stringify({
  id: `act_${'0'.repeat(26)}`,
  status: 'authorized',
  verdict: 'ALLOW',
  effect: 'enforced',
  rule: 'default.ordinary',
  reason: 'Rule default.ordinary applies to send_email because its operation is send, so it is allowed.',
  classification: Object.fromEntries(
    ['operation', 'data_class', 'destination', 'magnitude', 'reversibility'].map((name) => [name, dimension]),
  ),
  released_at: new Date(at),
  deadline: new Date(at + 600_000),
  receipt: { v: 1, kid: 'k'.repeat(16), position: 1, head: `sha256:${'0'.repeat(64)}`, signature: 's'.repeat(86) },
})
// Not a real Response, whose making is the runtime's cost and not the client's.
const response = { ok: true, status: 200, text: async () => answer }
const { Egret } = await import(sdkUrl)
const egret = new Egret({ baseUrl: 'https://egret.example/t/acme', apiKey: 'egk_key', fetch: async () => response })
const args = { to: ['ines@larch.example'], subject: 'Your refund', body: 'It is on its way. '.repeat(10) }
const send = egret.session().wrapTool('send_email', () => ({ sent: true, id: 'msg_1' }))

async function perCall(call: (id: string) => Promise<unknown>) {
  const calls = 10
  let least = Number.POSITIVE_INFINITY
  for (let round = 0; round < 2000; round++) {
    const from = performance.now()
    for (let index = 0; index < calls; index++) await call(`call_${round}_${index}`)
    least = Math.min(least, (performance.now() - from) / calls)
  }
  return least
}
print('client time, act', await perCall((id) => egret.act('mail.send', args, { id })), 'ms', 0.1)
print('client time, wrapTool (decide and report)', await perCall((id) => send(args, { id })), 'ms', 0.1)
