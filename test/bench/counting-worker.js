// The real bundle, with a count of everything that Cloudflare bills, and a clock that can be moved on.
import { env } from 'cloudflare:workers'
import * as egret from './worker.js'

export * from './worker.js'

const tally = {}
/** The alarm of each session and of the search index, by id. */
const alarms = new Map()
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

function watchStorage(kind, { ctx: { id, storage } }) {
  if (watched.has(storage)) return
  watched.add(storage)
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

/** An object's own hooks, which no request calls. */
const NOT_RPC = ['constructor', 'alarm', 'open', 'trim']
const isRpc = (kind, method) => !NOT_RPC.includes(method) || (kind === 'SESSION' && method === 'open')

for (const [name, { prototype }] of Object.entries(egret).filter(([name]) => name.endsWith('Object'))) {
  const kind = name.replace('Object', '').toUpperCase()
  const { alarm } = prototype
  const methods = Object.getOwnPropertyNames(prototype).filter((method) => isRpc(kind, method))
  for (const method of methods) {
    const original = prototype[method]
    prototype[method] = function (...args) {
      watchStorage(kind, this)
      count(`object_requests ${kind} ${method}`)
      return original.apply(this, args)
    }
  }
  prototype.ring = function () {
    watchStorage(kind, this)
    return this.ctx.storage.deleteAlarm().then(() => this.alarm())
  }
  if (!alarm) continue
  prototype.alarm = function () {
    watchStorage(kind, this)
    alarms.delete(String(this.ctx.id))
    count(`object_requests ${kind} alarm`)
    return alarm.call(this)
  }
}

// Each 64 KB of a message is written, read and deleted.
watch(Object.getPrototypeOf(env.EVIDENCE), 'send', ([body]) => {
  count('queue_operations', 3 * Math.ceil(JSON.stringify(body).length / 64_000))
})
watch(Object.getPrototypeOf(env.SNAPSHOTS), 'get', () => count('kv_reads'))
watch(Object.getPrototypeOf(env.LOG), 'put', () => count('r2_writes'))

/** Moves the clock on to the last of one kind's alarms, rings them all, and says how many there were. */
async function ring(kind) {
  const due = [...alarms].filter(([, alarm]) => alarm.kind === kind)
  skipped += Math.max(0, ...due.map(([, { at }]) => at - Date.now()))
  await Promise.all(due.map(([id]) => env[kind].get(env[kind].idFromString(id)).ring()))
  return due.length
}

export default {
  async fetch(request, ...rest) {
    const [, route, kind] = new URL(request.url).pathname.split('/')
    if (route === 'tally') return Response.json(tally)
    if (route === 'ring') return Response.json(await ring(kind))
    count('requests fetch')
    return egret.default.fetch(request, ...rest)
  },
  queue(...args) {
    count('requests queue')
    return egret.default.queue(...args)
  },
}
