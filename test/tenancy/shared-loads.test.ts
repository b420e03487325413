import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { SharedLoads } from '../../src/tenancy/shared-loads.ts'

beforeEach(() => vi.useFakeTimers())
afterEach(() => vi.useRealTimers())

const never = () => new Promise<string>(() => undefined)
const waitUntil = () => undefined

it('starts one new load for all who waited on one that died', async () => {
  const loads = new SharedLoads<string>()
  const load = vi.fn(() => new Promise<string>((resolve) => setTimeout(resolve, 10, 'fresh')))
  void loads.ensure('a', never, waitUntil)
  const waiters = Promise.all([loads.wait('a', load, waitUntil), loads.wait('a', load, waitUntil)])
  await vi.runAllTimersAsync()
  expect(await waiters).toEqual(['fresh', 'fresh'])
  expect(load).toHaveBeenCalledTimes(1)
})

it('refuses when no load ever ends', async () => {
  const refusal = new SharedLoads<string>().wait('a', never, waitUntil).catch((error) => error)
  await vi.runAllTimersAsync()
  expect(await refusal).toMatchObject({ type: 'unavailable', code: 'load_timeout' })
})
