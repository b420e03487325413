// The pages that people meet before the console, or in its place.
import { afterAll, describe, it } from 'vitest'
import { ok } from '../support/gateway.ts'
import { startProvider } from '../support/oidc.ts'
import { chromiumPath, expectAccessible, useConsole } from './browser.ts'

const idp = await startProvider()
afterAll(() => idp.close())

describe.skipIf(!chromiumPath)('in Chromium', () => {
  const site = useConsole()

  it('the sign-in, consent, failure and empty pages are accessible', async () => {
    const tenant = await idp.tenant(site.gateway, { identity: { approvers: {} } })
    const page = await site.open(`${tenant.url}/console`)
    const check = async (name: string, text: string, path?: string) => {
      if (path) await page.goto(tenant.url + path)
      await page.getByText(text).first().waitFor()
      await expectAccessible(page, name)
    }
    await check('sign-in', 'Sign in with your work account')
    await page.getByLabel('Key').fill('wrong')
    await page.keyboard.press('Enter')
    await check('sign-in-refused', 'This key is not valid')
    await check('login-failure', 'was not begun in this browser', '/login/callback?state=x')

    const redirect_uris = [`https://${'client'.repeat(10)}.example/${'callback'.repeat(12)}`]
    const client = { client_name: 'DeskAgent'.repeat(11), redirect_uris }
    const { client_id } = await ok(tenant.anonymous.post('/oauth/register', client))
    const asking = `/oauth/authorize?client_id=${client_id}&response_type=code`
    await check('bad-request', 'code_challenge is required', asking)
    await page.goto(`${tenant.url}${asking}&code_challenge_method=S256&code_challenge=${'a'.repeat(43)}`)
    await page.locator('[name=login]').fill('ann')
    await page.keyboard.press('Enter')
    await check('consent', 'act for you?')

    await check('no-connections', 'There is nothing to connect', '/connections')
    await check('empty-queue', 'Nothing is waiting', '/console/approvals')
    await check('no-access', 'You do not have access to this', '/console/controls')
    await check('not-found', 'The console has no such page', '/console/nowhere')
  })
})
