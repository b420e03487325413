// A client of Deedglass's wire, written from its description. It shares no code with the door.
import { createHash, generateKeyPairSync, randomBytes, randomUUID, sign } from 'node:crypto'
import serialize from 'canonicalize'
import { type Answer, client, ok, type TestTenant } from './gateway.ts'

type HeaderMap = Record<string, string>

const sha256 = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex')
export const digestOf = (value: unknown) => `sha256:${sha256(serialize(value)!)}`

/** Mints a key for `name`, with a signing key if it `signs`. */
export async function deedglass(tenant: TestTenant, { name = 'bot', role = 'agent', signs = false } = {}) {
  const pair = generateKeyPairSync('ed25519')
  const x = pair.publicKey.export({ format: 'jwk' }).x!
  const kid = sha256(Buffer.from(x, 'base64url')).slice(0, 32)
  const signing_key = signs ? { public_key: `ed25519:${x}` } : undefined
  const { key, id } = await ok(tenant.admin.post('/v1/keys', { role, name, format: 'deedglass', signing_key }))
  const http = client(`${tenant.url}/deedglass`, key)
  const post = (path: string, body?: unknown, headers: HeaderMap = {}) =>
    http.post(path, body, { 'deedglass-version': '2026-10-01', 'idempotency-key': randomUUID(), ...headers })
  const context = { client: { name: '@deedglass/sdk', version: '0.13.0' }, transport: 'sdk', call_id: 'call_1' }

  const act = (tool: string, args: object = {}, headers?: HeaderMap, more: object = {}) =>
    post('/v1/actions', { tool, args, context, ...more }, headers)
  const proxy = (tool: string, args: object = {}, headers?: HeaderMap) =>
    act(tool, args, headers, { mode: 'proxy', wait: 0, connector_type: 'sdk' })
  const report = (action: string, outcome: object, key = `sdkr_${action}`) => {
    const now = new Date().toISOString()
    const body = { status: 'succeeded', started_at: now, finished_at: now, ...outcome }
    return post(`/v1/actions/${action}/result`, body, { 'idempotency-key': key })
  }
  /** The header for a call. `spell` may write the intent otherwise than RFC 8785 does. */
  const intent = async (tool: string, args: object, changes: object = {}, spell = (text: string) => text) => {
    const { org, agent } = await ok(http.get('/v1/whoami'))
    const iat = Date.now()
    const claims = { v: 'deedglass.intent/1', org: org.id, agent: agent.id, kid, tool, args_digest: digestOf(args) }
    const once = { nonce: randomBytes(16).toString('hex'), iat, exp: iat + 60_000 }
    const bytes = Buffer.from(spell(serialize({ ...claims, ...once, ...changes })!))
    const signature = sign(null, Buffer.from(`deedglass/intent/v1\nsha256:${sha256(bytes)}`), pair.privateKey)
    return { 'deedglass-intent': `${bytes.toString('base64url')}.${signature.toString('base64url')}` }
  }
  return { ...http, keyId: id, http, post, act, proxy, report, intent }
}

/** As `403 permission_error intent_invalid nonce`. */
export async function refusal(answer: Answer | Promise<Answer>) {
  const { status, body } = await answer
  return [status, body.error?.type, body.error?.code, body.error?.param].filter(Boolean).join(' ')
}
