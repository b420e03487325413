import { createPrivateKey, sign } from 'node:crypto'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { createSigner, publicJwk } from '../../src/core/crypto/ed25519.ts'
import { createMac } from '../../src/core/crypto/mac.ts'
import { buildCatalogue, indexCatalogue } from '../../src/core/policy/catalogue.ts'
import { compilePolicy } from '../../src/core/policy/compile.ts'
import { expandPolicy } from '../../src/core/policy/expand.ts'
import { compileReducer } from '../../src/core/reduce/reducer.ts'
import type { Tenant } from '../../src/gate/tenant.ts'

export const BUDGET = 3

const config = parseTenantFile({
  policy: {
    rules: [
      { id: 'wire', match: { tool: 'bank.wire' }, verdict: 'step_up', approval: { expires: '50m' } },
      { id: 'no-wire-after-mail', match: { tool: 'bank.wire', after: { tool: 'mail.read*' } }, verdict: 'deny' },
      { id: 'pay', match: { tool: 'app.pay' }, verdict: 'step_up', approval: { quorum: 2, expires: '20s' } },
      { id: 'drop', match: { tool: 'app.drop' }, verdict: 'deny' },
      { id: 'clamp', match: { tool: 'app.list' }, when: 'args.limit > 10', verdict: 'modify', set: { limit: 10 } },
      { id: 'read-first', match: { tool: 'app.send', not_after: { tool: 'app.get' } }, verdict: 'defer' },
    ],
  },
  budgets: [{ id: 'metered', match: { tool: ['app.pay', 'app.charge'] }, calls: BUDGET }],
  webhooks: [{ url: 'https://hooks.example/', events: ['action.ended'], secret: 'hook' }],
  retention: { details: '2d' },
})

const seed = Buffer.alloc(32, 7)
const { kid, publicKey } = await createSigner('sim', seed)
const privateKey = createPrivateKey({
  format: 'jwk',
  key: { kty: 'OKP', crv: 'Ed25519', x: publicKey, d: seed.toString('base64url') },
})
const policy = expandPolicy(config.policy)

/** Retries ask for the same receipt again and again, and Ed25519 gives the same signature each time. */
let newest = { message: Buffer.alloc(0), signature: Buffer.alloc(0) }
function signOnce(message: Uint8Array) {
  if (!newest.message.equals(message))
    newest = { message: Buffer.from(message), signature: sign(null, message, privateKey) }
  return newest.signature
}

export const TENANT: Tenant = {
  id: 'ten_00000000000000000000000000',
  config,
  policy: compilePolicy(policy),
  catalogue: indexCatalogue(buildCatalogue([])),
  reducer: compileReducer(config, policy, 'pseudonyms'),
  stops: [],
  windows: [],
  // WebCrypto would finish on another thread at a time of its own, and a seed would no longer replay.
  signer: { kid, publicKey, sign: async (message) => signOnce(message) },
  pseudonymSecret: 'pseudonyms',
  mac: createMac('locators'),
  vaultKey: seed,
}

export const KEYS = {
  tenant: TENANT.id,
  keys: [{ ...publicJwk(kid, publicKey), created_at: '2020-01-01T00:00:00.000Z' }],
}
