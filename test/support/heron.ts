// Both ends of Heron's wire, written from its description and sharing no code with the gateway.
import { createHash, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto'
import { type Client, client, ok, type TestTenant } from './gateway.ts'
import type { Received } from './http-server.ts'

const jcs = (value: unknown) =>
  JSON.stringify(value, (_, member) =>
    member?.constructor === Object
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  )

export const H = (value: unknown) => `sha256:${createHash('sha256').update(jcs(value)).digest('hex')}`

export const signed = (key: KeyObject, kid: string, payload: object) => ({
  ...payload,
  signature: { kid, alg: 'Ed25519', value: sign(null, Buffer.from(jcs(payload)), key).toString('base64url') },
})

export const isSignedBy = (jwk: any, { signature, ...payload }: any) =>
  signature.kid === jwk.kid &&
  verify(
    null,
    Buffer.from(jcs(payload)),
    createPublicKey({ key: jwk, format: 'jwk' }),
    Buffer.from(signature.value, 'base64url'),
  )

/** A vendor with a platform key and a registered signing key. */
export async function vendorOf(tenant: TestTenant) {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519')
  const signing_key = { kid: 'vendor-1', public_key: publicKey.export({ format: 'jwk' }).x }
  const wire = client(`${tenant.url}/heron`, (await tenant.as('platform', 'vendor', { signing_key })).key)
  const signs = (payload: object) => signed(privateKey, signing_key.kid, payload)
  return { wire, signs, open: (id = 'run-1', more: object = {}) => openRun(wire, signs, id, more) }
}

export const openBody = (id: string, more: object = {}) => ({
  external_id: id,
  agent: { external_id: 'support-agent' },
  principal: { type: 'human', ref: 'usr_1' },
  original_request: { hash: H('help'), anchors: [] },
  started_at: new Date().toISOString(),
  ...more,
})

async function openRun(wire: Client, signs: (payload: object) => object, id: string, more: object) {
  const opened = await ok(wire.post('/v1/sessions', openBody(id, more)))
  let head = opened.head_hash
  let seq = 0
  const submit = async (name: string, { args = {}, callId, ...members }: any = {}) => {
    const body = {
      session_external_id: id,
      seq: seq++,
      tool: { name },
      args_redacted: {},
      args_hash: H(args),
      requested_at: new Date().toISOString(),
      chain: { prev_hash: head },
      ...members,
    }
    const hashed = H({ session: id, seq: body.seq, tool: name, args_hash: body.args_hash })
    const answer = await wire.post('/v1/actions', body, {
      'idempotency-key': `action:${callId ? `${id}:${callId}` : hashed}`,
    })
    head = answer.body.chain?.record_hash ?? head
    return answer
  }
  const decide = (name: string, more?: object) => ok(submit(name, more))
  const statement = ({ action_id, decision }: any, outcome: string, more: object = {}) =>
    signs({
      action_id,
      decision_id: decision.decision_id,
      outcome,
      result_hash: null,
      error_code: null,
      executed_at: new Date().toISOString(),
      ...more,
    })
  return {
    opened,
    submit,
    decide,
    statement,
    answer: (to: any, name: string, human_decision: string, approver?: string, more: object = {}) =>
      decide(name, { signals: { resolves_action: to.action_id, human_decision, approver }, ...more }),
    report: (decided: any, outcome: string, more?: object) =>
      ok(wire.post('/v1/executions', statement(decided, outcome, more))),
    close: () => ok(wire.post(`/v1/sessions/${encodeURIComponent(id)}/close`, {})),
  }
}

/** An authority that replays by idempotency key alone. `intercept` may answer a request in its place. */
export function mockAuthority(decide: (action: any) => object = () => ({ verdict: 'ALLOW' })) {
  const answers = new Map<unknown, object>()
  const taken: { path: string; body: any }[] = []
  const mock = {
    intercept: undefined as ((request: Received) => unknown) | undefined,
    /** The bodies that a route has accepted, replays left out. */
    bodies: (route: string) => taken.filter(({ path }) => path.endsWith(route)).map(({ body }) => body),
    async answer(request: Received) {
      const intercepted = await mock.intercept?.(request)
      if (intercepted) return intercepted
      const key = request.headers['idempotency-key']
      if (answers.has(key)) return answers.get(key)
      const body = JSON.parse(request.body)
      taken.push({ path: request.path, body })
      const n = mock.bodies('/actions').length
      const routes: Record<string, () => object> = {
        '/v1/sessions': () => ({ session_id: 'ses_1', head_hash: H('genesis') }),
        '/v1/actions': () => ({
          action_id: `a${n}`,
          decision: { decision_id: `d${n}`, engine: 'policy', ...decide(body) },
          receipt: { id: `r${n}`, kid: 'mock', alg: 'Ed25519', signature: 'mock' },
          chain: { prev_hash: body.chain.prev_hash, record_hash: H(n) },
        }),
      }
      answers.set(key, routes[request.path]?.() ?? { ok: true, signature_valid: true })
      return answers.get(key)
    },
  }
  return mock
}
