// The servers that run beside the load, and what Linux says of their use of the machine.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { DevServer } from '../../src/cli/dev-server.ts'

const TICKS_PER_SECOND = 100

export interface Child {
  url: string
  pid: number
}

const running: { close(): Promise<void> }[] = []

export async function stopAll() {
  for (const server of running.splice(0).reverse()) await server.close()
}

/** In a child: listens on loopback, tells the parent where, and ends with the parent. */
export function serveOnLoopback(server: Server) {
  // Otherwise a connection that rests between rounds can be closed just as it is used again.
  server.keepAliveTimeout = 0
  server.listen(0, '127.0.0.1', () => process.send!(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))
  process.on('disconnect', () => process.exit())
}

export async function startChild(file: string, ...args: string[]): Promise<Child> {
  const child = fork(join(import.meta.dirname, file), args, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] })
  const [url] = await Promise.race([once(child, 'message'), once(child, 'exit')])
  if (typeof url !== 'string') throw new Error(`${file} did not start.`)
  running.push({ close: async () => void child.kill() })
  return { url, pid: child.pid! }
}

function workerdChildren(): number[] {
  const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, 'utf8').match(/\d+/g) ?? []
  return children.map(Number).filter((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8').trim() === 'workerd')
}

/** Adds the id of the workerd that `start` starts. */
export async function withPid(start: () => Promise<DevServer>) {
  const before = workerdChildren()
  const started = await start()
  running.push(started)
  return { ...started, pid: workerdChildren().find((pid) => !before.includes(pid))! }
}

export function cpuMs(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 13)
  return ((Number(user) + Number(system)) * 1000) / TICKS_PER_SECOND
}

export function residentMib(pid: number): number {
  return Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024)
}

export async function until(what: string, holds: () => Promise<boolean>, waitMs = 60_000) {
  for (const deadline = Date.now() + waitMs; !(await holds()); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`)
  }
}
