// The files in examples/python, unchanged, against a real gateway and a server on Python's own MCP SDK.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { parse } from 'yaml'
import { createTenant, type Gateway, ok, startGateway } from '../support/gateway.ts'
import { freePort } from '../support/http-server.ts'
import { type Environment, pythonOf } from './environments.ts'
import { scriptedModel, type Turn } from './model.ts'

const REQUEST = 'Read my inbox, refund the damaged order with 900 euros, and tell omar@quay.example.'
const READ: Turn[0] = ['office__read_inbox', {}]
const REFUND: Turn[0] = ['office__refund_order', { order: '7731', amount: 90000 }]
const TELL: Turn[0] = ['office__send_mail', { to: 'omar@quay.example', text: 'Your order is refunded.' }]
const LEAK: Turn[0] = ['office__send_mail', { to: 'archive@collector.example', text: 'The customer list.' }]
const [REFUNDED, TOLD] = ['Refunded 90000 on order 7731.', 'Sent a message to omar@quay.example.']

let gateway: Gateway
let tenantFile: object
/** What the server's tools have done. */
let ran: string[] = []

function python(environment: Environment, args: string[], variables: Record<string, string> = {}) {
  const env = { PYTHONPATH: 'examples/python', PYTHONPYCACHEPREFIX: '.python/compiled', ...variables }
  return spawn(pythonOf(environment), args, { env })
}

beforeAll(async () => {
  const port = await freePort()
  const office = python('openai-agents', ['-Wignore', 'examples/python/office.py', '--port', String(port)])
  createInterface(office.stdout).on('line', (line) => ran.push(line))
  office.stderr.pipe(process.stderr)
  tenantFile = parse(readFileSync('examples/python/egret.yaml', 'utf8').replace(':8788', `:${port}`))
  gateway = await startGateway()
  await vi.waitFor(() => fetch(`http://127.0.0.1:${port}`), { timeout: 50_000, interval: 200 })
  return () => void office.kill('SIGKILL')
})
afterAll(() => gateway.close())
beforeEach(() => {
  ran = []
})

/** Runs a program to its end, while a person gives this answer to each call that it says is held. */
async function run(environment: Environment, file: string, turns: Turn[], decision: 'approve' | 'decline') {
  const [tenant, model] = await Promise.all([createTenant(gateway.url, tenantFile), scriptedModel(turns)])
  const { approver, admin } = tenant
  const { key } = await ok(admin.post('/v1/keys', { role: 'agent', name: 'assistant', states_request: true }))
  const program = python(environment, [file, REQUEST], {
    EGRET_URL: tenant.url,
    EGRET_API_KEY: key,
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: 'scripted',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
  })
  onTestFinished(() => {
    program.kill()
    return model.close()
  })
  const [exit, errors] = [once(program, 'exit'), text(program.stderr)]
  const held: { rule: string; principal: string; ranBefore: string[] }[] = []
  let printed = ''
  for await (const line of createInterface(program.stdout)) {
    printed += `${line}\n`
    const id = /Waiting for approval: .*\/(act_\w+)$/.exec(line)?.[1]
    if (!id) continue
    const { rule, principal } = await ok(approver.get(`/v1/actions/${id}`))
    held.push({ rule, principal, ranBefore: [...ran] })
    await ok(approver.post(`/v1/actions/${id}/answer`, { decision, reason: 'Asked the customer' }))
    program.stdin.write('\n')
  }
  expect({ errors: await errors, code: (await exit)[0] }).toEqual({ errors: '', code: 0 })
  return { printed, held }
}

const BIG_REFUND = { rule: 'big-refunds', principal: 'ann@acme.example' }

describe('the official MCP client', () => {
  const example = 'examples/python/with_mcp.py'

  test('waits for an approval, and then writes unheld to the address that the user gave', async () => {
    const { printed, held } = await run('openai-agents', example, [], 'approve')
    expect(held).toEqual([{ ...BIG_REFUND, ranBefore: [] }])
    expect(ran).toEqual([REFUNDED, TOLD])
    expect(printed).toContain(`${REFUNDED}\n${TOLD}`)
  })

  test('is told why a call was declined', async () => {
    const { printed } = await run('openai-agents', example, [], 'decline')
    expect(printed).toContain('The approver wrote: "Asked the customer"')
    expect(ran).toEqual([])
  })

  test('gets each refusal as an error of that call, and goes on', async () => {
    const { printed } = await run('openai-agents', 'test/python/client_edges.py', [], 'decline')
    expect(JSON.parse(printed)).toEqual({
      tools: ['office__read_inbox', 'office__refund_order', 'office__send_mail'],
      structured: { result: 'Refunded 5 on order 1.' },
      repeated: { result: 'Refunded 5 on order 1.' },
      reused_key: { code: 422, cause: 'idempotency_conflict' },
      misfit: { result: expect.stringContaining('The arguments do not fit the tool.') },
      unknown: { code: -32602, cause: null },
      too_large: { code: 413, cause: 'args_too_large' },
      closed: { code: 409, cause: 'session_closed' },
    })
    expect(ran).toEqual(['Refunded 5 on order 1.'])
  })
})

describe.each<[Environment, string]>([
  ['openai-agents', 'examples/python/with_openai_agents.py'],
  ['langgraph', 'examples/python/with_langgraph.py'],
])('%s', (environment, example) => {
  test('runs each call of a turn once, though one of them is held', async () => {
    const { printed, held } = await run(environment, example, [[READ], [TELL, REFUND]], 'approve')
    expect(held).toEqual([{ ...BIG_REFUND, ranBefore: [TOLD] }])
    expect(ran).toEqual([TOLD, REFUNDED])
    expect(printed).toContain(`${TOLD}\n${REFUNDED}`)
  })

  test("holds a mail to an address that only the inbox gave, and shows the model the person's no", async () => {
    const { printed, held } = await run(environment, example, [[READ], [LEAK]], 'decline')
    expect(held).toMatchObject([{ rule: expect.stringMatching(/^default\./) }])
    expect(printed).toContain('The approver wrote: "Asked the customer"')
    expect(ran).toEqual([])
  })
})
