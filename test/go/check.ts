// Fills a real gateway's log past two tiles, and has `main.go` check it. Needs Debian's golang-golang-x-mod-dev.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { buildWorker } from '../../scripts/build-worker.ts'
import { ok, startGateway } from '../support/gateway.ts'
import { GO_ENV } from './environment.ts'

await buildWorker()
const gateway = await startGateway()
try {
  const tenant = await gateway.tenant()
  const actions: string[] = []
  const checkpoints: string[] = []
  for (const session of ['a', 'b', 'c']) {
    for (let call = 0; call < 100; call++) {
      const body = { tool: 'crm.get_note', args: { call }, mode: 'caller', session }
      const { id } = await ok(tenant.agent.post('/v1/actions', body))
      if (call % 33 === 0) actions.push(id)
    }
    // An export brings the session's records into the log at once.
    await ok(tenant.auditor.get(`/v1/evidence?session=${session}`))
    checkpoints.push(await ok(tenant.anonymous.get('/log/checkpoint')))
    await ok(tenant.admin.post('/v1/signing-keys'))
  }
  const args = [
    'run',
    join(import.meta.dirname, 'main.go'),
    tenant.url,
    tenant.auditor.key,
    checkpoints[0]!,
    ...actions,
  ]
  console.log((await promisify(execFile)('go', args, { env: GO_ENV })).stdout.trim())
} finally {
  await gateway.close()
}
