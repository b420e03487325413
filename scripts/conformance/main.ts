// Runs the official MCP conformance suite against a fixture server, directly and through the gateway, in both
// eras. Fails where a required scenario passes directly and not through the gateway. It also runs the
// scenarios of a client's authorization against the gateway's upstream side; `--authorization` runs only those.
import { request as forward } from 'node:http'
import { pipeline } from 'node:stream'
import { startGateway } from '../../test/support/gateway.ts'
import { listen } from '../../test/support/http-server.ts'
import { buildWorker } from '../build-worker.ts'
import { checkAuthorization } from './authorization.ts'
import { fixture, REVISIONS } from './fixture.ts'
import { type Results, requiredOf, runSuite } from './suite.ts'

/** The suite cannot send a key, so a relay adds one and changes nothing else. */
function withKey(url: string, key: string): ReturnType<typeof listen> {
  return listen((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${key}` }
    const onward = forward(url, { method: request.method, headers }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => undefined),
    )
    // A client may leave a stream before its answer has begun.
    response.on('close', () => response.writableFinished || onward.destroy())
    request.pipe(onward.on('error', () => response.destroy()))
  })
}

await buildWorker()
const gateway = await startGateway()
const policy = { extends: 'none', rules: [{ id: 'all', match: { tool: ['*'] }, verdict: 'allow' }] }

for (const revision of REVISIONS) {
  if (!(await checkAuthorization(gateway, revision))) process.exitCode = 1
  if (process.argv.includes('--authorization')) continue
  const required = await requiredOf('server', revision)
  const server = await listen(fixture(revision))
  const tenant = await gateway.tenant({ upstreams: { fixture: { mcp: server.url } }, policy })
  const relay = await withKey(`${tenant.url}/mcp/fixture`, tenant.agent.key)
  const direct = await runSuite('server', revision, '--url', server.url)
  const through = await runSuite('server', revision, '--url', relay.url)
  await Promise.all([relay.close(), server.close()])

  const passed = (results: Results): string[] => required.filter((name) => results.get(name)?.length === 0)
  const counts = `${passed(direct).length} pass directly, ${passed(through).length} through the gateway`
  console.log(`${revision}: of ${required.length} required scenarios, ${counts}`)
  for (const [way, results] of [
    ['directly', direct],
    ['through the gateway', through],
  ] as const) {
    for (const name of required) {
      for (const fault of results.get(name) ?? ['it did not run']) console.log(`  ${name}, ${way}: ${fault}`)
    }
  }
  const isLost = passed(direct).some((name) => !passed(through).includes(name))
  if (isLost || passed(direct).length === 0) process.exitCode = 1
}
await gateway.close()
