// The real bundle, with a count of everything that Cloudflare bills, and a clock that can be moved on.
// cost.ts appends an export of each object's class, wrapped by `counted`.
import { env } from 'cloudflare:workers'
import * as egret from './worker.js'

const tally = {}
/** The alarm of each session and of the search index, by id. */
const alarms = new Map()
/** The binding of every object that has run, by id. */
const objects = new Map()
const realNow = Date.now
let skipped = 0
Date.now = () => realNow() + skipped

function count(name, amount = 1) {
  if (amount > 0) tally[name] = (tally[name] ?? 0) + amount
}

function watch(holder, method, note) {
  const original = holder[method]
  holder[method] = function (...args) {
    const result = original.apply(this, args)
    note.call(this, args, result)
    return result
  }
}

const watched = new WeakSet()

function watchStorage(kind, { id, storage }) {
  if (watched.has(storage)) return
  watched.add(storage)
  objects.set(String(id), kind)
  const rows = `rows_written ${kind}`
  watch(storage.sql, 'exec', ([query], cursor) => {
    // A cursor reports only the last of several statements, so a migration is counted by its statements.
    const statements = query.split(';').filter((statement) => statement.trim() !== '').length
    count(`${rows} ${query.trim().split(/\s/)[0]}`, cursor.rowsWritten + 2 * (statements - 1))
  })
  watch(storage.kv, 'put', ([key]) => count(`${rows} put ${key.split(':')[0]}`))
  watch(storage.kv, 'delete', ([key]) => count(`${rows} delete ${key.split(':')[0]}`))
  watch(storage, 'setAlarm', ([at]) => {
    count(`${rows} setAlarm`)
    if (kind === 'SESSION' || kind === 'ACTIVITY') alarms.set(String(id), { kind, at })
  })
}

/** Counts each call that is made on a stub from this binding. */
function watchRequests(kind) {
  const getByName = env[kind].getByName.bind(env[kind])
  const get =
    (stub, method) =>
    (...args) => {
      count(`object_requests ${kind} ${method === 'invoke' ? args[1] : method}`)
      return stub[method](...args)
    }
  env[kind].getByName = (name) => new Proxy(getByName(name), { get })
}

// biome-ignore lint/correctness/noUnusedVariables: the appended exports call it.
function counted(kind, ObjectClass) {
  watchRequests(kind)
  return class extends ObjectClass {
    constructor(state, ...rest) {
      watchStorage(kind, state)
      super(state, ...rest)
    }

    alarm() {
      alarms.delete(String(this.ctx.id))
      count(`object_requests ${kind} alarm`)
      return super.alarm()
    }

    async ringNow() {
      await this.ctx.storage.deleteAlarm()
      await this.alarm()
    }

    storedBytes() {
      return this.ctx.storage.sql.databaseSize
    }
  }
}

// An object is billed while it waits for a timer. One that is cancelled ends with the request that set it.
const realSetTimeout = setTimeout
globalThis.setTimeout = (run, ms = 0) =>
  realSetTimeout(() => {
    count('object_seconds', ms / 1000)
    run()
  }, ms)

// Each 64 KB of a message is written, read and deleted.
watch(Object.getPrototypeOf(env.EVIDENCE), 'send', ([body]) => {
  count('queue_operations', 3 * Math.ceil(JSON.stringify(body).length / 64_000))
})
watch(Object.getPrototypeOf(env.SNAPSHOTS), 'get', () => count('kv_reads'))
watch(Object.getPrototypeOf(env.LOG), 'put', () => count('r2_writes'))

const stubOf = (kind, id) => env[kind].get(env[kind].idFromString(id))

/** Moves the clock on to the last of one kind's alarms, rings them all, and says how many there were. */
async function ring(kind) {
  const due = [...alarms].filter(([, alarm]) => alarm.kind === kind)
  skipped += Math.max(0, ...due.map(([, { at }]) => at - Date.now()))
  await Promise.all(due.map(([id]) => stubOf(kind, id).ringNow()))
  return due.length
}

/** The size of each kind's databases, and of the bucket. */
async function stored() {
  const bytes = { R2: (await env.LOG.list()).objects.reduce((sum, { size }) => sum + size, 0) }
  for (const [id, kind] of objects) bytes[kind] = (bytes[kind] ?? 0) + (await stubOf(kind, id).storedBytes())
  return bytes
}

export default {
  async fetch(request, ...rest) {
    const [, route, kind] = new URL(request.url).pathname.split('/')
    if (route === 'tally') return Response.json(tally)
    if (route === 'stored') return Response.json(await stored())
    if (route === 'ring') return Response.json(await ring(kind))
    count('requests fetch')
    return egret.default.fetch(request, ...rest)
  },
  queue(...args) {
    count('requests queue')
    return egret.default.queue(...args)
  },
}
