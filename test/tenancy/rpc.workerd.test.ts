import { env } from 'cloudflare:workers'
import { expect, test } from 'vitest'
import { remote } from '../../src/platform/rpc.ts'

const { DIRECTORY, BREAKER } = env as any

test("a service's method is an RPC method of its object", async () => {
  const status = await BREAKER.getByName('t/upstream').status({ tenant: 't', target: 'upstream' })
  expect(status).toEqual({ value: { state: 'closed', failures: 0 } })
})

test('a method of another release is refused as something to retry', async () => {
  const old = remote<{ invoke(method: string): void }, null>(DIRECTORY, 'directory', null)
  await expect(old.invoke('list')).rejects.toMatchObject({
    code: 'storage_unavailable',
    extras: { retryAfterSeconds: 1 },
  })
})
