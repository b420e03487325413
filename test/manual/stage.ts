// What the pages share: a build of `egret`, and one `egret dev`.
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { buildModules } from '../../scripts/build-package.ts'
import { Connection } from '../../src/cli/connection.ts'
import { PACKAGE_ROOT } from '../../src/cli/package-root.ts'
import { Terminal } from './terminal.ts'

const NAMES = { admin: 'ada', agent: 'assistant', approver: 'ben', auditor: 'cy', platform: 'backend' }

export type Stage = Awaited<ReturnType<typeof startStage>>

export async function startStage() {
  const folder = mkdtempSync(join(tmpdir(), 'egret-manual-'))
  // Laid out as an install is, above every reader's folder, so that `npx` and `import` find the checkout's packages.
  for (const name of ['node_modules', 'package.json', 'wrangler.toml']) {
    symlinkSync(join(PACKAGE_ROOT, name), join(folder, name))
  }
  await buildModules(join(folder, 'dist'))
  symlinkSync(join(PACKAGE_ROOT, 'dist/worker.js'), join(folder, 'dist/worker.js'))
  const terminal = (variables: Record<string, string>) =>
    new Terminal(folder, join(folder, 'dist/cli/main.js'), variables)

  const operator = terminal({ DEV_PORT: '0' })
  const origin = /ready at (\S+)/.exec(await operator.run('egret dev'))![1]
  const operatorKey = readFileSync(join(operator.folder, '.egret/operator-key'), 'utf8').trim()
  let tenants = 0

  return {
    origin,
    terminal,
    /** A new tenant, as the variables that a reader would have set: its URL, and a key of each role. */
    async tenant(file: object): Promise<Record<string, string>> {
      const url = `${origin}/t/reader-${++tenants}`
      const gateway = new Connection({ url, apiKey: operatorKey })
      await gateway.send('PUT', '/v1/config', { body: file })
      const keys: Record<string, string> = {}
      for (const [role, name] of Object.entries(NAMES)) {
        const { key } = await gateway.send<{ key: string }>('POST', '/v1/keys', { body: { role, name } })
        keys[`${role.toUpperCase()}_KEY`] = key
      }
      return { ...keys, EGRET_URL: url, EGRET_API_KEY: keys.ADMIN_KEY, EGRET_OPERATOR_KEY: operatorKey }
    },
    async close() {
      await operator.run('kill $!; wait')
      operator.close()
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
