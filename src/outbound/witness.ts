// What a tenant's witnesses are sent, and the key that they know its log by.
import { hexToBytes } from '@noble/hashes/utils.js'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import { createSigner, type Signer } from '../core/crypto/ed25519.ts'
import { SECOND } from '../core/duration.ts'
import type { WitnessAnswer } from '../ledger/witnessing/ports.ts'
import { readBounded } from '../platform/bounded-body.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { Deadline } from './deadline.ts'
import { checkedFetch } from './egress.ts'
import { retryTime, withPath } from './endpoint.ts'

/** Under the time between rounds, so that a witness that hangs does not hold up the others' next. */
const TIMEOUT_MS = 8 * SECOND
const MAX_ANSWER_BYTES = 64 * 1024

/**
 * A witness's operator enters a log's key by hand, so this one derives from the tenant's root and outlasts rotations.
 * No verifier trusts it.
 */
export function witnessLogKey({ mac }: Pick<LeasedTenant, 'mac'>): Promise<Signer> {
  return createSigner('witnesses', hexToBytes(mac('egret/witness-log-key/v1')))
}

export function addCheckpoint(env: Env, prefix: string, body: string): Promise<WitnessAnswer> {
  const deadline = new Deadline(TIMEOUT_MS, 'timeout')
  return deadline.run(async () => {
    const response = await checkedFetch(env, withPath(prefix, 'add-checkpoint'), { method: 'POST', body, deadline })
    const bytes = await readBounded(response, MAX_ANSWER_BYTES)
    if (bytes === null) await response.body?.cancel()
    const until = retryTime(response.headers.get('retry-after'), Date.now())
    return { status: response.status, body: bytes ? fromUtf8(bytes) : '', until }
  })
}
