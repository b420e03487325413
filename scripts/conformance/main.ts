// Runs the official MCP conformance suite against a fixture server, directly and through the gateway, in both
// eras. Fails where a required scenario passes directly and not through the gateway.
import { execFile } from 'node:child_process'
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises'
import { request as forward } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { parse } from 'yaml'
import { PACKAGE_ROOT } from '../../src/cli/package-root.ts'
import { startGateway } from '../../test/support/gateway.ts'
import { listen } from '../../test/support/http-server.ts'
import { buildWorker } from '../build-worker.ts'
import { fixture, REVISIONS, type Revision } from './fixture.ts'

/** Each scenario's failures and warnings, by its name. */
type Results = Map<string, string[]>

const SUITE = join(PACKAGE_ROOT, 'node_modules/@modelcontextprotocol/conformance')

async function runSuite(url: string, revision: Revision): Promise<Results> {
  const folder = await mkdtemp(join(tmpdir(), 'egret-conformance-'))
  const args = [join(SUITE, 'dist/index.js'), 'server', '--url', url, '--requirements', revision, '-o', folder]
  // It exits non-zero on any failure, and the files say which.
  await new Promise((resolve) => execFile(process.execPath, args, { maxBuffer: 2 ** 26 }, resolve))
  const results: Results = new Map()
  for (const name of await readdir(folder)) {
    const checks: { id: string; status: string; errorMessage?: string }[] = JSON.parse(
      await readFile(join(folder, name, 'checks.json'), 'utf8'),
    )
    const faults = checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
    if (!checks.some(({ status }) => status === 'SUCCESS'))
      faults.push({ id: 'all', status: '', errorMessage: 'none passed' })
    results.set(
      name.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ''),
      faults.map(({ id, errorMessage }) => `${id}: ${errorMessage}`),
    )
  }
  await rm(folder, { recursive: true })
  return results
}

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
  const required: string[] = parse(await readFile(join(SUITE, `requirements/${revision}.yaml`), 'utf8')).server
  const server = await listen(fixture(revision))
  const tenant = await gateway.tenant({ upstreams: { fixture: { mcp: server.url } }, policy })
  const relay = await withKey(`${tenant.url}/mcp/fixture`, tenant.agent.key)
  const direct = await runSuite(server.url, revision)
  const through = await runSuite(relay.url, revision)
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
