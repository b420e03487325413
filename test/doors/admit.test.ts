import { afterEach, expect, it, vi } from 'vitest'
import { countPublicRead } from '../../src/doors/admit.ts'

afterEach(() => vi.useRealTimers())

it('slows one address’s reads of one tenant’s public routes, and nobody else’s', () => {
  vi.useFakeTimers()
  const from = (address: string) => new Request('http://127.0.0.1/', { headers: { 'cf-connecting-ip': address } })
  const crawler = from('crawler')
  for (let read = 0; read < 2000; read++) countPublicRead('acme', crawler)
  expect(() => countPublicRead('acme', crawler)).toThrow(expect.objectContaining({ code: 'rate_limited' }))
  expect(() => countPublicRead('acme', from('auditor'))).not.toThrow()
  expect(() => countPublicRead('globex', crawler)).not.toThrow()
})
