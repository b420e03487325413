import { inspect } from 'node:util'
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { Egret, EgretError, type EgretOptions } from '../../src/sdk/index.ts'
import { scrub } from '../../src/sdk/scrub.ts'

const settings = { baseUrl: 'https://egret.example/t/acme/', apiKey: 'egk_abcdefgh_notforprinting' }
const executed = () => Response.json({ id: 'act_1', status: 'executed', verdict: 'ALLOW' })
const refusal = (status: number, headers?: Record<string, string>) => () =>
  Response.json({ error: { type: 'any', code: `code_${status}`, message: 'No.' } }, { status, headers })
const reset = () => Promise.reject(new TypeError('reset'))

/** A client whose requests get these answers in turn, and then the last for ever. */
function scripted(answers: (() => Response | Promise<Response>)[], options?: EgretOptions) {
  const sent: { url: string; at: number; init: any }[] = []
  const fetch = async (url: string, init: RequestInit) =>
    (answers[sent.push({ url, init, at: Date.now() }) - 1] ?? answers.at(-1)!)()
  return { sent, egret: new Egret({ ...settings, fetch, ...options }) }
}

async function ended(promise: Promise<unknown>): Promise<any> {
  const settled = promise.catch((error) => error)
  await vi.runAllTimersAsync()
  return settled
}

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers().unstubAllGlobals().unstubAllEnvs())

describe('retries', () => {
  it('repeat the same request under one key, backing off and honouring Retry-After', async () => {
    const answers = [reset, refusal(503), refusal(429, { 'retry-after': '7' }), executed]
    const { egret, sent } = scripted(answers, { maxRetries: 3 })
    expect((await ended(egret.act('a.b'))).status).toBe('executed')
    expect(new Set(sent.map(({ init }) => init.headers['idempotency-key'] + init.body)).size).toBe(1)
    const [first, second, third] = sent.slice(1).map(({ at }, before) => at - sent[before]!.at)
    expect(second).toBeGreaterThan(first!)
    expect(third).toBe(7000)
    expect(sent[0]!.url).toBe('https://egret.example/t/acme/v1/actions')
  })

  it.each([
    [refusal(422), 'code_422', 1],
    [refusal(500), 'code_500', 1],
    [refusal(429, { 'retry-after': '3600' }), 'code_429', 1],
    [() => new Response('<html>', { status: 502 }), 'invalid_response', 3],
    [() => new Response('<html>'), 'invalid_response', 1],
    [() => Response.redirect('https://elsewhere.example'), 'invalid_response', 1],
    [reset, 'connection_failed', 3],
    [() => new Promise<Response>(() => {}), 'timeout', 1],
  ])('end with a stable code (%#)', async (answer, code, attempts) => {
    const { egret, sent } = scripted([answer])
    expect([(await ended(egret.whoami())).code, sent.length]).toEqual([code, attempts])
  })

  it("stop at the caller's signal", async () => {
    const { egret, sent } = scripted([refusal(503, { 'retry-after': '5' })])
    const controller = new AbortController()
    setTimeout(() => controller.abort(), 1000)
    expect([(await ended(egret.whoami(controller))).code, sent.length]).toEqual(['aborted', 1])
  })
})

describe('the breaker', () => {
  it('opens after unanswered requests, lets one through after its cooldown, and closes', async () => {
    const breaker = { threshold: 2, cooldownMs: 1000, onOpen: vi.fn(), onClose: vi.fn() }
    const { egret, sent } = scripted([reset, reset, reset, executed], { breaker, maxRetries: 0 })
    const twice = () =>
      Promise.all(
        [1, 2].map(() =>
          egret.whoami().then(
            () => 'ok',
            ({ code }) => code,
          ),
        ),
      )
    await twice()
    expect([await twice(), sent.length]).toEqual([['circuit_open', 'circuit_open'], 2])
    vi.advanceTimersByTime(1000)
    expect(await twice()).toEqual(['connection_failed', 'circuit_open'])
    vi.advanceTimersByTime(1000)
    expect(await twice()).toEqual(['ok', 'circuit_open'])
    expect(await twice()).toEqual(['ok', 'ok'])
    expect([breaker.onOpen.mock.calls.length, breaker.onClose.mock.calls.length]).toEqual([1, 1])
  })

  it('counts no throttling, abort or local error', async () => {
    const breaker = { threshold: 1, onOpen: vi.fn() }
    const { egret } = scripted([refusal(429)], { breaker, maxRetries: 0 })
    await ended(egret.whoami())
    await ended(egret.whoami({ signal: AbortSignal.abort() }))
    expect((await ended(egret.act('a.b', {}, { idempotencyKey: 'чат' }))).param).toBe('idempotencyKey')
    expect(breaker.onOpen).not.toHaveBeenCalled()
  })
})

it('runs nothing on an answer that has no verdict', async () => {
  const { egret } = scripted([
    () => Response.json({ id: 'a', status: 'authorized', verdict: null, effect: 'advisory' }),
  ])
  expect((await egret.session({ onError() {} }).decide({ tool: 't', args: {} })).kind).toBe('blocked')
})

describe('a client', () => {
  it('takes its defaults from the environment, and names a bad setting', async () => {
    vi.stubEnv('EGRET_URL', 'http://127.0.0.1:8787/t/acme').stubEnv('EGRET_API_KEY', 'egk_key\n')
    const { egret, sent } = scripted([executed], { baseUrl: undefined, apiKey: undefined })
    await egret.whoami()
    expect([sent[0]!.url, sent[0]!.init.headers.authorization]).toEqual([
      'http://127.0.0.1:8787/t/acme/v1/whoami',
      'Bearer egk_key',
    ])
    for (const bad of [{ baseUrl: 'http://egret.example' }, { apiKey: '' }, { timeoutMs: Number.NaN }]) {
      expect(() => new Egret(bad)).toThrow(`${Object.keys(bad)[0]} must be`)
    }
  })

  it('never prints its keys', async () => {
    const { egret } = scripted([reset], { signingKey: { private_key: 'notforprinting'.padEnd(43, 'A') } })
    const shown = [egret, egret.session(), await ended(egret.whoami())]
    expect(inspect(shown, { depth: 9, showHidden: true }) + JSON.stringify(shown)).not.toContain('notforprinting')
  })

  it('refuses a browser unless told', () => {
    vi.stubGlobal('window', {}).stubGlobal('document', {})
    expect(() => new Egret(settings)).toThrow(expect.objectContaining({ code: 'browser_not_supported' }))
    expect(new Egret({ ...settings, dangerouslyAllowBrowser: true })).toBeInstanceOf(Egret)
  })

  it('knows the errors of another copy of the package', async () => {
    vi.resetModules()
    const copy = await import('../../src/sdk/error.ts')
    expect(copy.EgretError).not.toBe(EgretError)
    expect(copy.invalid('a', 'b', 'c') instanceof EgretError).toBe(true)
    expect([new Error('x'), null].some((other) => other instanceof EgretError)).toBe(false)
  })
})

describe('scrubbing', () => {
  const tail = 'Zq7Lm2Xv9Rt4Kp8Wn3Yb'
  it.each([
    `Bearer ${tail}`,
    `sk_live_${tail}`,
    `ghp_${tail}`,
    `xoxb-1-${tail}`,
    `AKIA${tail}`,
    `eyJhbGciOiJub25lIn0.eyJhIjoxfQ.${tail}`,
    `https://bot:${tail}@git.test`,
    `{"password":"${tail}"}`,
    `-----BEGIN RSA PRIVATE KEY-----\nab\n${tail}`,
    `${tail}Hd5Fg1Js6Ac0Ue`,
  ])('removes %s', (secret) => {
    expect(scrub(`failed: ${secret}`)).toMatch(/^failed: .*\[redacted\]/)
    expect(scrub(`failed: ${secret}`)).not.toContain(tail)
  })

  it('leaves ordinary errors as they are, and cuts long ones', () => {
    const text = 'Basic authentication failed in crm_list_open_deals_by_owner_region at /srv/app/src/deals/list.ts'
    expect(scrub(text)).toBe(text)
    expect(scrub('a '.repeat(1e6))).toHaveLength(1024)
  })
})
