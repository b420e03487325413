import { afterEach, expect, it, vi } from 'vitest'
import { checkedFetch, egressFault } from '../../src/outbound/egress.ts'

const DEV = { EGRET_ALLOW_LOOPBACK: 'true' }
const allowed = (urls: string[], env = {}) => urls.filter((url) => egressFault(url, env) === null)
const onHttps = (hosts: string) => hosts.split(/\s+/).map((host) => `https://${host}/`)

afterEach(() => vi.unstubAllGlobals())

it('allows public https', () => {
  const urls = onHttps('api.example api.example.:8443 8.8.8.8 172.32.0.1 100.128.0.1 [2606:4700::1] 10.example')
  expect(allowed(urls)).toEqual(urls)
})

it('refuses private targets in every spelling, even under egret dev', () => {
  const urls = [
    ...onHttps(`10.0.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255
      167772161 0xa.0.0.1 012.0.0.1 10.1 １０.0.0.1 10.0.0.1. [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1]
      [::ffff:127.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] db db.internal DB.INTERNAL. printer.local user:pw@api.example`),
    ...['http://api.example', 'ftp://api.example', 'file:///a', 'api.example', ''],
  ]
  expect(allowed(urls, DEV)).toEqual([])
})

it('allows loopback only under egret dev', () => {
  const urls = [
    'http://127.0.0.1:1',
    'https://127.9.9.9',
    'http://localhost',
    'http://a.localhost.',
    'http://[::1]',
    'https://2130706433',
  ]
  expect(allowed(urls)).toEqual([])
  expect(allowed(urls, { EGRET_ALLOW_LOOPBACK: 'false' })).toEqual([])
  expect(allowed(urls, DEV)).toEqual(urls)
})

it('fetches nothing that it refuses, follows no redirect, and uses no cache', async () => {
  const fetch = vi.fn(async () => new Response(null, { status: 302, headers: { location: 'https://other.example' } }))
  vi.stubGlobal('fetch', fetch)
  await expect(checkedFetch({}, 'https://10.0.0.1')).rejects.toMatchObject({ code: 'egress_refused' })
  await expect(
    checkedFetch({}, 'https://api.example', { redirect: 'follow', cache: 'no-cache' }),
  ).rejects.toMatchObject({
    code: 'redirect_refused',
  })
  expect(fetch.mock.calls).toEqual([['https://api.example', { redirect: 'manual', cache: 'no-store' }]])
})
