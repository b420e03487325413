// The bundle's size, and the CPU time that workerd takes to load it beyond what an empty Worker takes.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { startEgret } from './egret.ts'
import { median } from './load.ts'
import { cpuMs, stopAll } from './processes.ts'

const ROUNDS = 7

function emptied(worker: any) {
  const classes = Object.values<any>(worker.durableObjects).map(({ className }) => `export class ${className} {}`)
  const contents = `${classes.join('\n')}\nexport default { fetch: () => new Response(), queue() {} }`
  return { ...worker, modules: [{ ...worker.modules[0], contents }] }
}

async function cpuToFirstAnswer(adjust?: typeof emptied) {
  const { url, pid } = await startEgret({ adjust })
  await (await fetch(`${url}/healthz`)).text()
  const used = cpuMs(pid)
  await stopAll()
  return used
}

export async function startup() {
  const bundle = readFileSync(join(import.meta.dirname, '../../dist/worker.js'))
  const extra: number[] = []
  while (extra.length < ROUNDS) extra.push((await cpuToFirstAnswer()) - (await cpuToFirstAnswer(emptied)))
  const kib = (bytes: Uint8Array) => Math.round(bytes.length / 1024)
  return { bundle: { kib: kib(bundle), gzip_kib: kib(gzipSync(bundle)), startup_cpu_ms: median(extra) } }
}
