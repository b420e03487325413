// The small parsers: of streams, headers, paths, tokens, and text inside arguments and results.
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { keyCookies, sealKey } from '../../src/console/cookie.ts'
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { hashText } from '../../src/core/crypto/hash.ts'
import { canonicalize } from '../../src/core/crypto/jcs.ts'
import { EgretError } from '../../src/core/errors.ts'
import { INTENT_TAG, sealIntent, signIntent } from '../../src/core/intent/sign.ts'
import { verifyIntent } from '../../src/core/intent/verify.ts'
import { readMoney } from '../../src/core/reduce/amount.ts'
import { detectCredentialWrite } from '../../src/core/reduce/credentials.ts'
import { keyReader } from '../../src/core/reduce/keys.ts'
import { printedFields } from '../../src/core/reduce/printed/lines.ts'
import { recipientsIn } from '../../src/core/reduce/recipients.ts'
import { traceOf } from '../../src/doors/trace.ts'
import { parseTilePath, tilePath } from '../../src/ledger/tiles.ts'
import { parseAnswer } from '../../src/outbound/answer-body.ts'
import { readMessages } from '../../src/outbound/mcp/messages.ts'
import { mintSessionToken, readSessionToken } from '../../src/tenancy/session-token.ts'
import { altered, damagedJson, seeded, spliced } from '../support/damage.ts'

const check = <Input>(inputs: fc.Arbitrary<Input>, holds: (input: Input) => unknown, runs = 300) =>
  fc.assert(
    fc.asyncProperty(inputs, async (input) => void (await holds(input))),
    seeded(runs),
  )
const madeOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30, size: 'max' })

describe("an upstream's answer", () => {
  const messagesOf = async (chunks: Uint8Array[]) => {
    const messages: string[] = []
    const place = {}
    await readMessages(new Response((ReadableStream as any).from(chunks)), 10_000, place, (text) => messages.push(text))
    return { messages: messages.map((text) => text.trim()), place }
  }

  it('gives the same events wherever its stream is cut', () => {
    const stream = madeOf('data: ', 'data', 'id: 7', 'event: x', 'retry: 5', ':', '{}', 'é', ' ', '\n', '\r', '\r\n')
    return check(fc.tuple(stream, fc.array(fc.nat(60))), async ([text, cuts]) => {
      const bytes = Buffer.from(text)
      const ends = [0, ...cuts.toSorted((a, b) => a - b)]
      const chunks = ends.map((start, at) => bytes.subarray(start, ends[at + 1]))
      expect(await messagesOf(chunks)).toEqual(await messagesOf([bytes]))
    })
  })

  it('is refused by name, or can be recorded', () =>
    check(damagedJson({ id: 2 ** 53, content: [{ text: 'a\ud800', '\udc00': 1.5 }] }), (text) => {
      try {
        canonicalize(parseAnswer(text))
      } catch (error) {
        expect(error).toMatchObject({ code: 'upstream_malformed' })
      }
    }))
})

describe('a damaged credential is nobody', async () => {
  const signer = await createSigner('k1', new Uint8Array(32).fill(1))
  const call = { tenant: 'ten_1', agent: 'bot', tool: 'mail.send', args: {}, session: 's' }
  const header = await signIntent(signer, call)
  const received = { ...call, key: signer, now: Date.now() }
  const isAccepted = (intent: string) =>
    verifyIntent(intent, received).then(Boolean, (error) =>
      error instanceof EgretError ? false : Promise.reject(error),
    )

  it('as a signed intent', () =>
    check(spliced(header), async (text) => expect(await isAccepted(text)).toBe(text === header)))

  it('as an intent whose own signer got it wrong', () => {
    const intent = JSON.parse(Buffer.from(header.split('.')[0]!, 'base64url').toString())
    const { iat: _, exp: __, nonce: ___, ...bound } = intent
    const signable = altered(intent).filter((value) => !JSON.stringify(value).includes('\\ud'))
    return check(
      signable,
      async (changed) => {
        if (await isAccepted(await sealIntent(signer, INTENT_TAG, changed))) expect(changed).toMatchObject(bound)
      },
      100,
    )
  })

  it('as a session token', () => {
    const tenant = { id: 'ten_1', mac: (text: string) => hashText(text.toWellFormed()) }
    const { token } = mintSessionToken(tenant, { sessionId: 's', agent: 'bot' })
    // The prefix has chosen this parser before it runs.
    return check(spliced(token.slice(4)), (text) =>
      expect(readSessionToken(tenant, `egs_${text}`) !== null).toBe(`egs_${text}` === token),
    )
  })

  it("as the console's cookie", () => {
    const tenant = { vaultKey: new Uint8Array(32) }
    const cookie = sealKey(tenant, 'key', 0)
    return check(spliced(cookie), (text) =>
      expect(keyCookies.open(tenant, text, 0)?.key === 'key').toBe(text === cookie),
    )
  })
})

it("a tile's path has one spelling", () =>
  check(
    madeOf('0', '1', '000', '012', 'x000/', 'x001/', '/', '.p/', '255', '256').map((end) => `tile/1/${end}`),
    (path) => {
      const tile = parseTilePath(path)
      if (tile) expect(tilePath(tile) + (tile.width < 256 ? `.p/${tile.width}` : '')).toBe(path)
    },
    2000,
  ))

it('a trace context is dropped, or fits in a header', () =>
  check(
    fc.tuple(spliced(`01-${'a'.repeat(32)}-${'b'.repeat(16)}-01-x`), spliced('a=b')),
    ([traceparent, tracestate]) => {
      const trace = traceOf(new Request('https://egret.example'), { traceparent, tracestate })
      expect(Object.values(trace ?? {}).join('')).toMatch(/^[ -~]*$/)
    },
  ))

describe('text in a call or a result', () => {
  it('is an amount of some size, or unreadable', () =>
    check(madeOf('1', '000', ',', '.', ' ', '-', '(', ')', '€', 'USD', "'", 'e9'), (text) => {
      const { size } = readMoney(text.slice(0, 12))
      expect(Number.isNaN(size) || (size >= 0 && Number.isFinite(size))).toBe(true)
    }))

  it('names an outside recipient whatever stands around the address', () => {
    const around = madeOf(',', ';', '"', '<', '>', '(', ')', '\\', ' ', '\n', '@', 'Ann', 'ann@acme.example')
    return check(fc.tuple(around, around), ([before, after]) => {
      const values = recipientsIn(`${before} eve@far.test ${after}`).map(({ value }) => value)
      expect(values.join(' ')).toContain('far.test')
    })
  })

  it('gives as printed fields only what it holds', () =>
    check(madeOf('From', 'body', 'url', ': ', ':', '**', '- ', '  ', '\n', '\r\n', '"', 'eve@far.test'), (text) => {
      for (const value of printedFields(text, keyReader()).flatMap(Object.values)) expect(text).toContain(value)
    }))

  it('is never quoted in a warning of a credential', () =>
    check(madeOf('https://', 'a.test', '/', '?k=', '%', '%zz', '@', ':', 'sk-', 'c0ffee'.repeat(6), ' '), (value) => {
      expect(JSON.stringify(detectCredentialWrite({ target: 'memory', value }))).not.toContain('c0ffee')
    }))
})
