// An agent at each door, an approver and an admin, over HTTP that fails both ways.
import { H, openBody } from '../../support/heron.ts'
import { Injected, type World } from '../world.ts'
import type { Platform } from './platform.ts'

const TOOLS = ['shop.get_order', 'shop.get_order', 'shop.refund', 'shop.wipe']

export interface Told {
  job: number
  /** `ended_at` is there only where the door has said how the action ended. */
  action: { id: string; status?: string; ended_at?: unknown }
}

export class Clients {
  readonly answers: Told[] = []
  /** The jobs that a caller was allowed to run itself. */
  readonly permitted = new Map<number, string>()
  /** When each request that was let in was sent, with its key. */
  readonly admitted: { key: string; sentAt: number }[] = []
  keys: Record<string, string> = {}
  readonly #world: World
  readonly #platform: Platform
  readonly #slug: string

  constructor(world: World, platform: Platform, slug: string) {
    this.#world = world
    this.#platform = platform
    this.#slug = slug
  }

  /** One request. Undefined where it, or its answer, was lost. */
  async send(key: string, method: string, path: string, body?: unknown, more: object = {}) {
    const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json', ...more }
    const request = new Request(`https://gateway.example/t/${this.#slug}${path}`, {
      method,
      headers: { ...headers, 'cf-connecting-ip': this.#slug },
      body: JSON.stringify(body),
    })
    const sentAt = this.#world.now
    const exchange = async () => {
      const response = await this.#platform.fetch(request)
      const text = await response.text()
      if (response.status === 500) throw new Error(`${method} ${path} gave 500: ${text}`)
      if (response.ok) this.admitted.push({ key, sentAt })
      const isJson = /^application\/json/.test(response.headers.get('content-type') ?? '')
      return { status: response.status, body: isJson && text ? JSON.parse(text) : text }
    }
    return this.#world.across('request', exchange).catch((error) => {
      if (!(error instanceof Injected)) throw error
    })
  }

  /** Tries again while the gateway is unavailable. Gives the body of a success. */
  async retry(...request: Parameters<Clients['send']>) {
    for (let tries = 0; tries < 4; tries++) {
      const answer = await this.send(...request)
      if (answer && answer.status < 300) return answer.body
      if (answer && answer.status < 500 && answer.status !== 409 && answer.status !== 429) return undefined
      await this.#world.sleep(this.#world.below(2000))
    }
    return undefined
  }

  /** One piece of work through one door. Where the door has keys, up to three workers send it at once. */
  async job(job: number) {
    const world = this.#world
    const tool = world.pick(TOOLS)
    const door = world.pick(['api', 'api', 'mcp', 'heron', 'deedglass'] as const)
    const session = world.pick(['one', undefined])
    const once = async () => {
      await world.sleep(world.below(300))
      const action = await this[door](job, tool, session)
      if (action) this.answers.push({ job, action })
      if (action && tool === 'shop.refund' && door !== 'heron') await this.#approve(job, action.id)
    }
    await Promise.all(Array.from({ length: door === 'mcp' ? 1 : 1 + world.below(3) }, once))
  }

  api(job: number, tool: string, session?: string) {
    const headers = { 'idempotency-key': `job-${job}` }
    return this.retry(this.keys.agent!, 'POST', '/v1/actions', { tool, args: { job }, session }, headers)
  }

  /** MCP has no key, so a call is sent once. */
  async mcp(job: number, tool: string) {
    const params = { name: tool.replace('.', '__'), arguments: { job } }
    const headers = { accept: 'application/json, text/event-stream', 'egret-wait': '0' }
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params }
    const answer = await this.send(this.keys.agent!, 'POST', '/mcp', call, headers)
    const id = /"egret\/action":\{[^}]*?"id":"(act_\w+)"/.exec(
      typeof answer?.body === 'string' ? answer.body : JSON.stringify(answer?.body ?? ''),
    )?.[1]
    return id === undefined ? undefined : { id }
  }

  async heron(job: number, name: string) {
    const post = (path: string, body: object, headers?: object) =>
      this.retry(this.keys.platform!, 'POST', `/heron/v1/${path}`, body, headers)
    const at = '2030-01-01T00:00:00.000Z'
    const run = `run-${job}`
    const opened = await post('sessions', openBody(run, { agent: { external_id: 'bot' }, started_at: at }))
    if (!opened) return undefined
    const call = { session_external_id: run, seq: 0, tool: { name }, args_redacted: {}, args_hash: H({ job }) }
    const body = { ...call, requested_at: at, chain: { prev_hash: opened.head_hash } }
    const answer = await post('actions', body, { 'idempotency-key': `action:${run}:1` })
    if (answer?.decision.verdict === 'ALLOW') this.permitted.set(job, answer.action_id)
    return answer && { id: answer.action_id }
  }

  async deedglass(job: number, tool: string) {
    const headers = { 'deedglass-version': '2026-10-01', 'idempotency-key': `job-${job}` }
    const body = { tool, args: { job }, mode: 'proxy', wait: 0 }
    const answer = await this.retry(this.keys.deedglass!, 'POST', '/deedglass/v1/actions', body, headers)
    return answer && { id: answer.id }
  }

  async #approve(job: number, id: string) {
    await this.#world.sleep(this.#world.below(15_000))
    const decision = this.#world.chance(0.1) ? 'decline' : 'approve'
    const answer = await this.send(this.keys.approver!, 'POST', `/v1/actions/${id}/answer`, { decision })
    if (answer?.status === 200) this.answers.push({ job, action: answer.body })
  }
}
