import { afterAll, describe, expect, it } from 'vitest'
import { chromiumPath, launchChromium } from '../../../scripts/chromium.ts'
import { startGateway } from '../../support/gateway.ts'
import { recordingServer } from '../../support/http-server.ts'
import { officialClient } from '../../support/oauth-client.ts'
import { startProvider } from '../../support/oidc.ts'

describe.skipIf(!chromiumPath)('in Chromium', () => {
  const started: { close(): Promise<unknown> }[] = []
  afterAll(() => Promise.all(started.map((one) => one.close())))

  it('one sign-in lets a client in and opens the console, and signing out asks the provider again', async () => {
    // A client's callback often redirects again, which a page's `form-action` would block.
    const done = await recordingServer(() => new Response('Connected'))
    const program = await recordingServer(() => Response.redirect(done.url, 303))
    const [gateway, idp, browser] = await Promise.all([startGateway(), startProvider(), launchChromium()])
    started.push(done, program, gateway, idp, browser)
    const tenant = await idp.tenant(gateway, { identity: { approvers: {} } })
    const page = await browser.newPage({ viewport: { width: 900, height: 720 } })
    const signInAs = async (account: string) => {
      await page.locator('[name=login]').fill(account)
      await page.keyboard.press('Enter')
    }
    const authorize = async (url: string) => {
      await page.goto(url)
      await signInAs('ann')
      await page.getByRole('heading', { name: 'Let Desk Agent act for you?' }).waitFor()
      await page.getByRole('button', { name: 'Allow' }).click()
      await page.getByText('Connected').waitFor()
      return new URL(program.received[0]!.path, program.url).searchParams
    }
    const { mcp } = await officialClient(`${tenant.url}/mcp`, authorize, { redirectUrl: `${program.url}/callback` })
    expect(await mcp.ping()).toEqual({})

    await page.goto(`${tenant.url}/console`)
    expect(await page.locator('body').textContent()).toContain('ann@acme.example')
    await page.getByRole('button', { name: 'Sign out' }).click()
    await page.getByRole('link', { name: 'Sign in with your work account' }).click()
    await signInAs('ann')
    await page.getByRole('button', { name: 'Sign out' }).waitFor()
    expect(page.url()).toBe(`${tenant.url}/console/approvals`)
  })
})
