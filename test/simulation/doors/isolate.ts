// The built Worker, evaluated with globals of our own: simulated time, seeded randomness and a simulated network.
import { AsyncLocalStorage } from 'node:async_hooks'
import { createHash, createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { transformSync } from 'esbuild'
import type { World } from '../world.ts'

/** What the isolates run in. They outlive a seed, as real ones outlive a tenant, so each seed puts its own here. */
export const surroundings = {} as { world: World; fetch(request: Request): Promise<Response>; log(line: string): void }

/** Says whether the object instance that is running has ended. Its timers end with it. */
export const isLive = new AsyncLocalStorage<() => boolean>()

function after(run: () => void, ms = 0) {
  const live = isLive.getStore() ?? (() => true)
  return surroundings.world.after(ms, () => live() && isLive.run(live, run))
}

class SimulatedDate extends Date {
  constructor(...given: [number?]) {
    super(...((given.length > 0 ? given : [surroundings.world.now]) as [number]))
  }

  static override now = () => surroundings.world.now
}

function getRandomValues(bytes: Uint8Array) {
  for (let at = 0; at < bytes.length; at++) bytes[at] = surroundings.world.below(256)
  return bytes
}

/** Node's WebCrypto finishes on another thread at a time of its own, and a seed would no longer replay. */
const subtle = {
  importKey: async (format: string, bytes: Uint8Array) =>
    format === 'raw'
      ? createPublicKey({
          format: 'jwk',
          key: { kty: 'OKP', crv: 'Ed25519', x: Buffer.from(bytes).toString('base64url') },
        })
      : createPrivateKey({ format: 'der', type: 'pkcs8', key: Buffer.from(bytes) }),
  exportKey: async (_format: string, key: KeyObject) => key.export({ format: 'jwk' }),
  sign: async (_algorithm: unknown, key: KeyObject, message: Uint8Array) => sign(null, message, key),
  verify: async (_algorithm: unknown, key: KeyObject, signature: Uint8Array, message: Uint8Array) =>
    verify(null, message, key, signature),
  digest: async (_algorithm: unknown, bytes: Uint8Array) => createHash('sha256').update(bytes).digest(),
}

const randomUUID = () =>
  Buffer.from(getRandomValues(new Uint8Array(16)))
    .toString('hex')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
const log = (line: unknown) => surroundings.log(typeof line === 'string' ? line : JSON.stringify(line))

const GLOBALS = {
  Date: SimulatedDate,
  setTimeout: after,
  clearTimeout: (cancel?: () => void) => cancel?.(),
  scheduler: { wait: (ms: number) => new Promise<void>((resolve) => after(resolve, ms)) },
  fetch: (...request: ConstructorParameters<typeof Request>) => surroundings.fetch(new Request(...request)),
  console: { log, info: log, warn: log, error: log },
  crypto: { getRandomValues, randomUUID, subtle },
}
// The Worker also reaches them as members of `globalThis`, where it must never find the real `fetch`.
Object.assign(GLOBALS, { globalThis: Object.create(globalThis, Object.getOwnPropertyDescriptors(GLOBALS)) })

class DurableObject {
  ctx: unknown
  env: unknown

  constructor(ctx: unknown, env: unknown) {
    this.ctx = ctx
    this.env = env
  }
}

/** Gives two isolates: the Worker's exports, each with leases, limits and caches of its own. */
export function newIsolates(sabotage = (bundle: string) => bundle): any[] {
  const bundle = readFileSync(join(import.meta.dirname, '../../../dist/worker.js'), 'utf8')
  const { code } = transformSync(sabotage(bundle), { format: 'cjs' })
  const evaluate = new Function('module', 'require', ...Object.keys(GLOBALS), `'use strict';${code}`)
  return [{ exports: {} }, { exports: {} }].map((module) => {
    evaluate(module, () => ({ DurableObject }), ...Object.values(GLOBALS))
    return module.exports
  })
}
