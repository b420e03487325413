// Work that a change leaves to be done elsewhere. It is stored with the change, and the alarm repeats it until it
// succeeds, so a crash loses none.
import { SECOND } from '../../core/duration.ts'
import { log } from '../../platform/log.ts'
import type { Store } from './store.ts'

interface Row<Job> {
  v: 1
  job: Job
  dueAt: number
  tries: number
}

const FIRST_RETRY_MS = 2 * SECOND
/** Each wait is three times the last, so these take about five hours. */
const MAX_TRIES = 9
const JOBS_PER_PASS = 60

export class Jobs<Job> {
  readonly #store: Store
  readonly #prefix: string

  constructor(store: Store, kind: string) {
    this.#store = store
    this.#prefix = `job/${kind}/`
  }

  /** A job of this name that is already waiting keeps its count of tries. */
  add(name: string, job: Job, delayMs: number = FIRST_RETRY_MS): void {
    const { kv } = this.#store.storage
    if (kv.get(this.#prefix + name) !== undefined) return
    const dueAt = Date.now() + delayMs
    kv.put<Row<Job>>(this.#prefix + name, { v: 1, job, dueAt, tries: 0 })
    this.#store.wakeBy(dueAt)
  }

  remove(name: string): void {
    this.#store.delete(this.#prefix + name)
  }

  removeAll(start = ''): void {
    for (const key of this.#store.keys(this.#prefix + start)) this.#store.delete(key)
  }

  /** By name, in order. */
  waiting(): [string, Job][] {
    return Array.from(this.#rows(), ([key, { job }]) => [key.slice(this.#prefix.length), job])
  }

  /** `Infinity` where none waits. */
  get nextAt(): number {
    let next = Number.POSITIVE_INFINITY
    for (const [, { dueAt }] of this.#rows()) {
      next = Math.min(next, dueAt)
      if (next <= Date.now()) break
    }
    return next
  }

  /** Runs some of those that are due. One that throws is tried again later. */
  async runDue(run: (job: Job) => Promise<unknown>): Promise<void> {
    const due: [string, Row<Job>][] = []
    for (const entry of this.#rows()) if (entry[1].dueAt <= Date.now() && due.push(entry) === JOBS_PER_PASS) break
    await Promise.all(due.map(([key, row]) => this.#try(key, row, run)))
  }

  async #try(key: string, row: Row<Job>, run: (job: Job) => Promise<unknown>): Promise<void> {
    const tries = row.tries + 1
    const { kv } = this.#store.storage
    kv.put<Row<Job>>(key, { ...row, tries, dueAt: Date.now() + FIRST_RETRY_MS * 3 ** row.tries })
    try {
      await run(row.job)
    } catch {
      if (tries < MAX_TRIES) return
      log('warn', 'egret.connections.job_abandoned', { 'egret.job': this.#prefix })
    }
    kv.delete(key)
  }

  #rows(): Iterable<[string, Row<Job>]> {
    return this.#store.storage.kv.list<Row<Job>>({ prefix: this.#prefix })
  }
}
