// The suite's scenarios of a client's authorization. The gateway is that client: each scenario's server is an
// upstream with `user_oauth`, and a user calls its tool and opens every link that they are given.
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { CONFIRM_URL, call, confirmAs, consent } from '../../test/connections/user.ts'
import { type Gateway, ok } from '../../test/support/gateway.ts'
import { listen } from '../../test/support/http-server.ts'
import { userAgent } from '../../test/support/user-agent.ts'
import type { Revision } from './fixture.ts'
import { requiredOf, runSuite } from './suite.ts'

interface Scenario {
  scenario: string
  server: string
  client_id?: string
  client_secret?: string
}

/** The suite takes no other as a metadata document's URL, and a gateway's own would have to be https. */
const SUITE_DOCUMENT = 'https://conformance-test.local/client-metadata.json'
/** More than the three that the suite allows, so that it is the gateway which must stop asking. */
const MAX_LINKS = 5

/** Says how the user's last step ended. */
async function play(gateway: Gateway, { scenario, server, client_id, client_secret }: Scenario): Promise<string> {
  const user_oauth = {
    client_id: scenario === 'auth/basic-cimd' ? SUITE_DOCUMENT : client_id,
    client_secret: client_secret && { secret: 'client' },
  }
  const upstreams = { suite: { mcp: server, user_oauth } }
  const policy = { extends: 'none', rules: [{ id: 'all', match: { tool: ['*'] }, verdict: 'allow' }] }
  const tenant = await gateway.tenant({ upstreams, policy, connections: { confirm_url: CONFIRM_URL } })
  if (client_secret) await ok(tenant.admin.put('/v1/secrets/client', { value: client_secret }))
  for (let links = 0; links < MAX_LINKS; links++) {
    const { status, refusal } = await call(tenant, 'ann', 'suite.test-tool')
    if (!refusal?.connect_url) return refusal?.code ?? status
    const browser = userAgent('ann')
    const page = await consent(browser, await confirmAs(tenant, browser, refusal.connect_url, 'ann'))
    if (page.status !== 200) return /(\w+) · req_/.exec(page.html)?.[1] ?? `HTTP ${page.status}`
  }
  return 'still not connected'
}

/** Prints the results, and says whether every required scenario passed. */
export async function checkAuthorization(gateway: Gateway, revision: Revision): Promise<boolean> {
  const required = (await requiredOf('client', revision)).filter((name) => name.startsWith('auth/'))
  const endings = new Map<string, string>()
  const driver = await listen(async (request, response) => {
    const given = (await json(request)) as Scenario
    if (required.includes(given.scenario)) endings.set(given.scenario, await play(gateway, given).catch(String))
    response.end()
  })
  const command = `"${process.execPath}" "${join(import.meta.dirname, 'client.ts')}" ${driver.url}`
  const results = await runSuite('client', revision, '--command', command, '--timeout', '120000')
  await driver.close()

  const failed = required.filter((name) => results.get(name)?.length !== 0)
  const passed = required.length - failed.length
  console.log(`${revision}: of ${required.length} required scenarios of a client's authorization, ${passed} pass`)
  for (const name of required) {
    const faults = results.get(name) ?? ['it did not run']
    const ending = endings.get(name)
    if (ending !== 'executed' || faults.length > 0)
      console.log(`  ${name}: ${[`ended in ${ending}`, ...faults].join('; ')}`)
  }
  return failed.length === 0 && passed > 0
}
