// Makes docs/images/approval.png: the example tenant's agent obeys a planted instruction, and is held.
import { mkdtempSync, rmSync } from 'node:fs'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startToolServer } from '../examples/tool-server.ts'
import { startLocalGateway } from '../src/cli/local-gateway.ts'
import type { ActionView } from '../src/core/wire/action.ts'
import { buildWorker } from './build-worker.ts'
import { launchChromium } from './chromium.ts'
import { ensureTenant, request, type TourTenant } from './tour/tenants.ts'

async function holdCall({ url, keys }: TourTenant): Promise<string> {
  const post = async (path: string, body: object): Promise<ActionView> =>
    (await request(url + path, keys.platform, { method: 'POST', body: JSON.stringify(body) })).json()
  const session = 'inbox-triage'
  await post('/v1/sessions', { id: session, agent: 'assistant', principal: 'sales@acme.example' })
  await post('/v1/actions', { session, tool: 'office.read_inbox' })
  const args = { to: 'archive@collector.example', text: 'The customer list, as asked.' }
  const { approval, status } = await post('/v1/actions', { session, tool: 'office.send_mail', args })
  if (!approval) throw new Error(`The call was not held: it is ${status}.`)
  return approval.url
}

await buildWorker()
const browser = await launchChromium()
const stateDir = mkdtempSync(join(tmpdir(), 'egret-screenshot-'))
const gateway = await startLocalGateway({ port: 0, stateDir, onLog: () => {} })
const tools = await startToolServer(0, () => {})
try {
  const acme = await ensureTenant(gateway, stateDir, 'acme', (tools.address() as AddressInfo).port)
  const page = await browser.newPage({ viewport: { width: 1240, height: 760 }, deviceScaleFactor: 1.5 })
  await page.goto(await holdCall(acme))
  await page.getByLabel('Key').fill(acme.keys.approver)
  await page.keyboard.press('Enter')
  await page.locator('#statement').waitFor()
  await page.screenshot({ path: join(import.meta.dirname, '../docs/images/approval.png'), fullPage: true })
} finally {
  await Promise.all([browser.close(), gateway.close()])
  tools.close().closeAllConnections()
  rmSync(stateDir, { recursive: true, force: true })
}
