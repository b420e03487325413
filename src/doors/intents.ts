// Signed intents at the API. It is the gate that refuses an unsigned call, so that no door can let one by.
import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import { INTENT_HEADER } from '../core/intent/sign.ts'
import { PUBLISHED_TEST_KEYS } from '../core/intent/test-keys.ts'
import { verifyIntent } from '../core/intent/verify.ts'
import type { KeyRequest } from '../core/wire/keys.ts'
import type { Submission } from '../gate/submission.ts'
import { agentOf } from '../objects/agent.ts'
import type { Env } from '../platform/env.ts'
import type { Visit } from './reach.ts'

/** The hash of the request's intent, once it has been checked and its nonce spent. Undefined where it has none. */
export async function acceptIntent(
  { env, tenant, caller, request }: Visit & { request: Request },
  { call, session }: Pick<Submission, 'call' | 'session'>,
  idempotencyKey: string | undefined,
): Promise<Digest | undefined> {
  const header = request.headers.get(INTENT_HEADER)
  if (header === null) return undefined
  const intent = await verifyIntent(header, {
    tenant: tenant.id,
    agent: session.agent,
    tool: call.tool,
    args: call.args,
    session: session.id,
    principal: session.principal?.ref,
    key: caller.signingKey,
    now: Date.now(),
  })
  // An intent fixes its session, so the same intent under the same key can only find the same action.
  const retry = idempotencyKey === undefined ? null : tenant.mac(`retry|${intent.hash}|${idempotencyKey}`).slice(0, 32)
  await agentOf(env, tenant, intent.agent).spend(intent, retry)
  return intent.hash
}

/** Only `egret dev` takes a signing key whose private half is public. */
export function checkNotTestKey(env: Env, { signing_key }: KeyRequest): void {
  if (!signing_key || !PUBLISHED_TEST_KEYS.has(signing_key.public_key) || env.EGRET_ALLOW_LOOPBACK === 'true') return
  const message = 'signing_key.public_key is a published test key, so anyone can sign with it. Generate a new one.'
  throw new EgretError('invalid_request', 'test_key', message, { param: 'signing_key.public_key' })
}
