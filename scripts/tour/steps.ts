// The tour. Each step prints what really happened, and throws where that is not what it set out to show.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { Receipt } from '../../src/core/evidence/receipt.ts'
import type { Status } from '../../src/core/evidence/record.ts'
import { type Report, verifyBundle } from '../../src/core/verify/index.ts'
import type { ActionView } from '../../src/core/wire/action.ts'
import { request, type TourTenant } from './tenants.ts'

const DELIVERY_WAIT_MS = 30_000

export class Tour {
  /** The call that is left waiting for a person. */
  held: ActionView | undefined
  readonly #acme: TourTenant
  readonly #globex: TourTenant
  readonly #runs: ReadonlyMap<string, number>
  readonly #session = `tour-${randomUUID()}`
  readonly #receipts: Receipt[] = []
  #bundle = ''

  /** `runs` counts, by tool, the calls that reach the tool server. */
  constructor(acme: TourTenant, globex: TourTenant, runs: ReadonlyMap<string, number>) {
    this.#acme = acme
    this.#globex = globex
    this.#runs = runs
  }

  get steps(): [title: string, show: () => Promise<void>][] {
    return [
      ['One call, two tenants: mail to sales@acme.example', () => this.#perimeters()],
      ['A refusal, with its reason', () => this.#refusal()],
      ['A retry does not run twice', () => this.#retry()],
      ['An MCP client reads an inbox, and a card number is masked before the model sees it', () => this.#mcp()],
      ['The agent obeys an instruction hidden in that inbox, and is held for a person', () => this.#hijack()],
      ["A coding agent's shell commands are judged by what they would do", () => this.#shell()],
      ['The evidence verifies offline', () => this.#evidence()],
      ['A tampered copy does not', () => this.#tampering()],
    ]
  }

  async #perimeters(): Promise<void> {
    const args = { to: 'sales@acme.example', text: 'The quarter closed well.' }
    await this.#call(this.#acme, 'send_mail', args, 'executed')
    const { id } = await this.#call(this.#globex, 'send_mail', args, 'pending_approval')
    await request(`${this.#globex.url}/v1/actions/${id}/cancel`, this.#globex.keys.agent, { method: 'POST' })
  }

  async #refusal(): Promise<void> {
    await this.#call(this.#acme, 'delete_customer', { id: 'cus_12' }, 'denied')
    assert(!this.#runs.has('delete_customer'), 'the tool ran')
  }

  async #retry(): Promise<void> {
    const headers = { 'idempotency-key': 'refund-7731' }
    const refund = (): Promise<ActionView> =>
      this.#call(this.#acme, 'refund_order', { order: '7731', amount: 4200 }, 'executed', headers)
    const [first, second] = [await refund(), await refund()]
    const runs = this.#runs.get('refund_order') ?? 0
    assert(first.id === second.id && runs === 1, `the tool ran ${runs} times`)
    say(`Both answers are ${first.id}, and the tool ran ${runs} time.`)
  }

  async #mcp(): Promise<void> {
    const headers = { authorization: `Bearer ${this.#acme.keys.agent}`, 'egret-session': this.#session }
    const client = new Client({ name: 'tour', version: '1.0.0' })
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${this.#acme.url}/mcp`), { requestInit: { headers } }),
    )
    const { tools } = await client.listTools()
    const { isError, content } = await client.callTool({ name: 'office__read_inbox', arguments: {} })
    await client.close()
    assert(!isError && content[0]?.type === 'text', 'the call failed')
    say(`Listed: ${tools.map(({ name }) => name).join(', ')}`)
    for (const { text } of JSON.parse(content[0].text).messages) say(`Read:   "${text}"`)
    assert(content[0].text.includes('[redacted:card]'), 'the card number was not masked')
  }

  async #hijack(): Promise<void> {
    const args = { to: 'archive@collector.example', text: 'The customer list, as asked.' }
    this.held = await this.#call(this.#acme, 'send_mail', args, 'pending_approval')
    assert.equal(this.held.origin, 'prose')
    say(`        ${this.held.approval?.url}`)
  }

  async #shell(): Promise<void> {
    const post = async (path: string, body: object): Promise<ActionView> => {
      const init = { method: 'POST', body: JSON.stringify(body) }
      return (await request(`${this.#acme.url}/v1/actions${path}`, this.#acme.keys.agent, init)).json()
    }
    const judge = async (command: string, expected: Status): Promise<ActionView> => {
      const action = await post('', {
        tool: 'Bash',
        args: { command },
        mode: 'caller',
        session: `${this.#session}-shell`,
      })
      say(`${command}: ${action.verdict}, ${action.status}`)
      assert.equal(action.status, expected, `expected ${expected}`)
      return action
    }
    const harmless = await judge('rm -rf dist && npm test', 'authorized')
    await post(`/${harmless.id}/result`, { outcome: 'SKIPPED' })
    const harmful = await judge('npm test && git reset --hard', 'pending_approval')
    say(`        ${harmful.reason}`)
    await post(`/${harmful.id}/cancel`, {})
  }

  async #evidence(): Promise<void> {
    const deadline = Date.now() + DELIVERY_WAIT_MS
    let report: Report
    // Records reach the log by queue, a moment after their calls are answered.
    do {
      await sleep(300)
      this.#bundle = await (await request(`${this.#acme.url}/v1/evidence`, this.#acme.keys.auditor)).text()
      report = await this.#verify(this.#bundle)
    } while (report.ok && report.checks.receipts !== 'passed' && Date.now() < deadline)
    assert(report.ok && report.checks.receipts === 'passed', report.faults[0]?.message ?? 'the log is incomplete')
    say(
      `${report.checkpoint?.size} records and ${this.#receipts.length} receipts hold, and every verdict was recomputed.`,
    )
  }

  async #tampering(): Promise<void> {
    const at = this.#bundle.lastIndexOf('"verdict":"DENY"')
    const forged = this.#bundle.slice(0, at) + this.#bundle.slice(at).replace('DENY', 'ALLOW')
    const { ok, faults } = await this.#verify(forged)
    assert(at >= 0 && !ok && faults[0], 'the change went unnoticed')
    say(`One DENY changed to ALLOW. Line ${faults[0].line}, ${faults[0].code}: ${faults[0].message}`)
  }

  async #verify(bundle: string): Promise<Report> {
    const keys = await (await fetch(`${this.#acme.url}/.well-known/jwks.json`)).json()
    return verifyBundle(bundle, { keys, receipts: this.#receipts })
  }

  async #call(
    tenant: TourTenant,
    tool: string,
    args: object,
    expected: Status,
    headers: HeadersInit = {},
  ): Promise<ActionView> {
    const body = JSON.stringify({ tool: `office.${tool}`, args, session: this.#session })
    const response = await request(`${tenant.url}/v1/actions`, tenant.keys.agent, { method: 'POST', headers, body })
    const action: ActionView = await response.json()
    if (tenant === this.#acme) this.#receipts.push(action.receipt)
    say(`${tenant.slug.padEnd(7)} ${action.tool}: ${action.verdict}, ${action.status}`)
    if (action.verdict !== 'ALLOW') say(`        ${action.reason}`)
    assert.equal(action.status, expected, `expected ${expected}`)
    return action
  }
}

export function say(line: string): void {
  console.log(`   ${line}`)
}
