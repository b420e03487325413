// What ends before the first wait. Whole runs are in doctor.long.test.ts.
import { expect, it } from 'vitest'
import { egret } from '../support/cli.ts'
import { startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

it('names a missing secret with its remedy, skips the rest, and exits 1', async () => {
  const gateway = await startGateway({ vars: { EGRET_OPERATOR_KEY: OPERATOR_KEY } })
  const { out, code } = await egret(['doctor', gateway.url, '--api-key', OPERATOR_KEY]).finally(gateway.close)
  expect(out).toMatch(/^FAIL {2}secrets .*EGRET_KEYRING is missing.*\n +Remedy: `egret deploy`.*\nskip {2}operator/)
  expect([code, out.match(/^ok/m), out.trim().split('\n').at(-1)]).toEqual([1, null, '1 check failed.'])
})

it.each([{}, new Response('<html>Sign in</html>')])('takes no other server for a gateway', async (answer) => {
  const server = await recordingServer(() => answer)
  const args = ['doctor', '--url', `${server.url}/t/acme/`, '--api-key', 'key', '--json']
  const { ok, checks } = JSON.parse((await egret(args).finally(server.close)).out)
  expect([ok, checks[0].detail]).toEqual([false, expect.stringContaining("is not a gateway's")])
  expect(server.received.map(({ path }) => path)).toEqual(['/healthz'])
})

it.each([
  [[], "Give the gateway's URL"],
  [['egret.example'], "Give the gateway's URL"],
  [['localhost:8787'], "Give the gateway's URL"],
  [['http://egret.example'], 'must be https'],
  [['https://egret.example'], "Give the operator's key"],
  [['https://egret.example', '--wait', 'long'], 'whole number'],
])('refuses %j before any request', async (args, message) => {
  expect(await egret(['doctor', ...args])).toMatchObject({ code: 2, err: expect.stringContaining(message) })
})
