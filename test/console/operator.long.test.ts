import { describe, expect, it } from 'vitest'
import { shopTemplate } from '../fleet/support.ts'
import { client, ok } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { act } from '../support/shop.ts'
import { chromiumPath, expectAccessible, useConsole } from './browser.ts'

describe.skipIf(!chromiumPath)("the operator's console", () => {
  const site = useConsole()

  it('shows how each tenant stands, and leads into one', async () => {
    const operator = client(site.gateway.url, OPERATOR_KEY)
    const shop = await recordingServer(() => ({}))
    await shop.close()
    await ok(
      operator.post(
        '/v1/templates',
        shopTemplate('shop', [{ id: 'ask', match: { tool: 'shop.export' }, verdict: 'step_up' }]),
      ),
    )
    const { agent } = await site.gateway.tenant(
      { values: { shop_url: shop.url }, policy: { extends: 'shop@1' } },
      'acme',
    )
    await ok(operator.put(`/t/${'globex-'.repeat(8)}eu/v1/config`, {}))
    await act(agent, 'export')
    for (let call = 0; call < 6; call++) await act(agent, 'get_order')
    await expect
      .poll(async () => (await ok(operator.get('/v1/fleet'))).data[0], { timeout: 20_000 })
      .toMatchObject({ calls: 7, waiting_approvals: 1, open_breakers: [expect.any(String)] })

    await expectAccessible(await site.open(`${site.gateway.url}/console`), 'operator-sign-in')
    const page = await site.open(`${site.gateway.url}/console`, OPERATOR_KEY)
    const cells = await page.getByRole('row', { name: /acme/ }).getByRole('cell').allInnerTexts()
    expect(cells).toEqual(['acme', 'shop@1', '7', '1', '1', 'Up to date', 'Open'])
    await expectAccessible(page, 'operator-tenants')
    await page.getByLabel('Slug').fill('ACM')
    await page.keyboard.press('Enter')
    await page.waitForURL(/search=ACM/)
    expect(await page.getByRole('button', { name: /^Open / }).count()).toBe(1)
    await page.getByRole('button', { name: 'Open acme' }).click()
    await page.getByRole('link', { name: 'Controls' }).waitFor()
    expect(page.url()).toContain('/t/acme/console/')
    await page.goBack()
    await page.getByRole('button', { name: 'Sign out' }).click()
    await page.getByRole('heading', { name: 'Sign in as the operator' }).waitFor()
  })
})
