// Two Workers to measure against. `/bare/…` only proxies. `/floor/…` does only what Egret's promises force: one object
// hop, a write before and after the upstream call, one signature, and batched delivery to a consumer that stores it.
// It has no authentication, policy, validation, hashing, encryption, replay, index, log line or resending.
import { DurableObject } from 'cloudflare:workers'
import { FLUSH_DELAY_MS } from '../../src/gate/journal/journal.ts'

interface Env {
  UPSTREAM: string
  SESSION: DurableObjectNamespace<FloorSession>
  STORE: DurableObjectNamespace<FloorStore>
  QUEUE: Queue<string[]>
}

const JSON_TYPE = { 'content-type': 'application/json' }
const RECORDS_PER_MESSAGE = 1000
let keys: CryptoKeyPair | undefined

export class FloorSession extends DurableObject<Env> {
  #unsent: string[] = []

  constructor(state: DurableObjectState, env: Env) {
    super(state, env)
    state.storage.sql.exec('CREATE TABLE IF NOT EXISTS records (position INTEGER PRIMARY KEY, record TEXT)')
  }

  async call(path: string, body: string) {
    this.#write({ type: 'release', path })
    const response = await fetch(this.env.UPSTREAM + path, { method: 'POST', headers: JSON_TYPE, body })
    const text = await response.text()
    const record = this.#write({ type: 'outcome', status: response.status })
    keys ??= (await crypto.subtle.generateKey('Ed25519', false, ['sign'])) as CryptoKeyPair
    const signature = await crypto.subtle.sign('Ed25519', keys.privateKey, new TextEncoder().encode(record))
    return { text, receipt: btoa(String.fromCharCode(...new Uint8Array(signature))) }
  }

  #write(entry: object): string {
    const record = JSON.stringify({ ...entry, at: Date.now() })
    this.ctx.storage.sql.exec('INSERT INTO records (record) VALUES (?)', record)
    if (this.#unsent.push(record) === 1) setTimeout(() => this.#flush(), FLUSH_DELAY_MS)
    return record
  }

  #flush() {
    while (this.#unsent.length > 0) void this.env.QUEUE.send(this.#unsent.splice(0, RECORDS_PER_MESSAGE))
  }
}

export class FloorStore extends DurableObject<Env> {
  constructor(state: DurableObjectState, env: Env) {
    super(state, env)
    state.storage.sql.exec('CREATE TABLE IF NOT EXISTS batches (count INTEGER, records TEXT)')
  }

  append(records: string[]) {
    this.ctx.storage.sql.exec('INSERT INTO batches VALUES (?, ?)', records.length, records.join('\n'))
  }

  size() {
    return this.ctx.storage.sql.exec('SELECT total(count) AS size FROM batches').one().size
  }
}

export default {
  async fetch(request, env) {
    const [, kind, face] = new URL(request.url).pathname.split('/')
    if (kind === 'size') return Response.json(await env.STORE.getByName('store').size())
    const body = await request.text()
    if (kind === 'bare') return fetch(`${env.UPSTREAM}/${face}`, { method: 'POST', headers: JSON_TYPE, body })
    const { text, receipt } = await env.SESSION.getByName(request.headers.get('egret-session')!).call(`/${face}`, body)
    return new Response(text, { headers: { ...JSON_TYPE, receipt } })
  },
  async queue({ messages }, env) {
    await env.STORE.getByName('store').append(messages.flatMap(({ body }) => body))
  },
} satisfies ExportedHandler<Env, string[]>
