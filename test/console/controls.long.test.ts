import type { Page } from 'playwright-core'
import { describe, expect, it, onTestFinished } from 'vitest'
import { ok } from '../support/gateway.ts'
import { tool } from '../support/mcp.ts'
import { chromiumPath, DESKTOP, expectAccessible, PHONE, useConsole, WIDTHS } from './browser.ts'
import { doubleClick, mailScene } from './support.ts'

describe.skipIf(!chromiumPath)('an admin', () => {
  const site = useConsole()

  async function scene(config?: object) {
    const made = await mailScene(site.gateway, config)
    onTestFinished(() => made.mail.close())
    const { admin, url } = made.tenant
    const open = (path: string, width = DESKTOP, options = {}) =>
      site.open(`${url}/console${path}`, admin.key, width, options)
    const list = async (path: string) => (await ok(admin.get(path))).data
    return { ...made, admin, open, list }
  }
  const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name }).first()
  /** What the page says was done, where that is on the screen. */
  async function said(page: Page) {
    await expect.poll(async () => (await page.locator('#done').boundingBox())!.y).toSatisfy((y) => y >= 0 && y < 700)
    return page.locator('#done').textContent()
  }

  it.each(WIDTHS)('acts once on a double click, and is told what was done, at %i px', async (width) => {
    const { admin, open, list, mail, call } = await scene()
    for (const name of ['a', 'b', 'c']) {
      await ok(admin.put(`/v1/stops/agents/${name}`))
      await ok(admin.post('/v1/shadow', { agent: name, reason: 'Trial' }))
    }
    const page = await open('/controls', width)
    // The first time moves the rows down by a notice. The second leaves the next row's button under the pointer.
    for (const name of ['a', 'b']) {
      await doubleClick(page, button(page, 'Lift'))
      expect(await said(page)).toContain(`The stop on the agent ${name} is lifted.`)
    }
    await doubleClick(page, button(page, 'End now'))
    expect(await said(page)).toContain('The shadow window for c has ended.')
    expect([
      (await list('/v1/stops')).length,
      (await list('/v1/shadow')).filter((one: any) => !one.ended_at).length,
    ]).toEqual([1, 2])

    await call('mail.read', {})
    mail.tools = ['read', 'send'].map((name) => tool(name, { description: 'Changed.' }))
    await page.getByRole('link', { name: 'Tools' }).click()
    await doubleClick(page, button(page, 'Accept'))
    expect(await said(page)).toContain('Accepted the new definition of mail.read.')
    expect(await list('/v1/tools/changes')).toHaveLength(1)
    if (width === PHONE) return
    await expectAccessible(page, 'tools')
    for (const name of ['Health', 'Stops and windows', 'Activity']) {
      await page.getByRole('link', { name, exact: true }).click()
      await page.getByText('mail.send has changed').waitFor()
    }
  })

  it('opens one window on a slow line, and one where a form without scripts comes twice', async () => {
    const { open, list } = await scene()
    const page = await open('/controls')
    const posts: string[] = []
    await page.route('**/controls', async (route) => {
      if (route.request().method() !== 'POST') return route.continue()
      posts.push(route.request().postData()!)
      await new Promise((resolve) => setTimeout(resolve, 600))
      await route.continue()
    })
    await page.getByLabel('Reason to open it').fill('Trial')
    await doubleClick(page, button(page, 'Open a window'))
    expect([await said(page), posts.length]).toEqual([
      expect.stringContaining('Opened a shadow window for every agent.'),
      1,
    ])
    const headers = { 'content-type': 'application/x-www-form-urlencoded' }
    expect((await page.request.post(page.url(), { data: posts[0], headers, maxRedirects: 0 })).status()).toBe(303)
    expect(await list('/v1/shadow')).toHaveLength(1)
  })

  it('is offered names, may use the MCP spelling, and is warned of a name that matches nothing', async () => {
    const { open, call, admin, tenant } = await scene()
    await call('mail.read', {})
    const page = await open('/controls')
    expect(
      await page.locator('#stop-name-choices option').evaluateAll((all) => all.map((one: any) => one.value)),
    ).toEqual(['bot', 'mail.read', 'mail.send'])
    const stop = async (scope: string, name: string, reason = '') => {
      await page.getByLabel('Stop', { exact: true }).selectOption(scope)
      await page.getByLabel('Name').fill(name)
      await page.getByLabel('Reason', { exact: true }).fill(reason)
      await Promise.all([page.waitForEvent('load'), button(page, 'Stop it').click()])
      return said(page)
    }
    expect(await stop('tool', 'send')).toContain(
      'No known tool is named send, so this may cover no call. Did you mean mail.send?',
    )
    expect(await stop('agent', 'Bot')).toContain('Did you mean bot?')
    expect(await stop('tool', 'mail__read', 'Looping')).toBe('Stopped the tool mail__read. ')
    expect(await stop('tool', 'mail__read', 'Leaks invoices')).toContain('It now has your reason.')
    expect(await page.locator('td .caution').count()).toBe(2)

    const refused = await call('mail.read', {})
    expect([refused.refusal.code, JSON.stringify(refused).includes('Leaks')]).toEqual(['tool_stopped', false])
    await ok(admin.post('/v1/break-glass', { agent: 'bot', reason: 'Outage' }))
    await ok(admin.post('/v1/shadow', { agent: 'other', reason: 'Trial' }))
    await ok(admin.post('/v1/shadow', { reason: 'Trial' }))
    await page.reload()
    expect(await page.locator('main > .notice').allTextContents()).toEqual([
      expect.stringContaining('shadow window is open for every agent until'),
      expect.stringContaining('break-glass window is open for bot until'),
    ])
    await expectAccessible(page, 'stops')

    await ok(admin.delete('/v1/stops/tools/mail__read'))
    await page.goto(`${tenant.url}/console/activity/actions/${refused.id}`)
    await page.getByText('admin had stopped this tool: Leaks invoices').waitFor()
  })

  it('finds each fault at its field, and what was typed in its own form', async () => {
    const { open, admin, list } = await scene()
    const page = await open('/controls', PHONE)
    const fault = async (text: string) => {
      const shown = page.locator('.fault', { hasText: text })
      await shown.waitFor()
      await expect.poll(async () => (await shown.boundingBox())!.y).toBeLessThan(800)
      expect(await page.locator('#refused').isVisible()).toBe(false)
    }
    await page.getByLabel('Length').fill('a while')
    await page.getByLabel('Reason to open it').fill('   ')
    await button(page, 'Open a window').click()
    await fault('Length must be a whole number and a unit')
    await fault('Reason to open it is required.')
    await expectAccessible(page, 'faults')

    await page.getByText('Stop the whole tenant').click()
    await page.getByLabel('Reason to stop every agent').fill('Incident\t7')
    await button(page, 'Stop every call').click()
    await fault('Reason to stop every agent must be one line')
    expect(await page.getByLabel('Reason', { exact: true }).inputValue()).toBe('')

    await page.getByLabel('Reason to stop every agent').fill('Incident 7')
    await page.context().clearCookies()
    await button(page, 'Stop every call').click()
    await page.getByLabel('Key').fill(admin.key)
    await page.keyboard.press('Enter')
    await page.getByText('has not been done').waitFor()
    expect(await list('/v1/stops')).toEqual([])
    await button(page, 'Stop every call').click()
    expect(await said(page)).toContain('Stopped the whole tenant.')
    expect(await list('/v1/stops')).toMatchObject([{ scope: 'tenant', reason: 'Incident 7' }])
  })

  it('sees who has used each budget as it is now written, and trips no breaker by looking', async () => {
    const budgets = [
      { id: 'reads', per: 'principal', calls: 5, match: { tool: 'mail.read' } },
      { id: 'refunds', per: 'session', amount: 9000, currency: 'EUR' },
    ]
    const { open, call, admin, mail, list } = await scene({
      budgets,
      policy: { extends: 'none', rules: [{ id: 'all', verdict: 'allow' }] },
    })
    for (let i = 0; i < 5; i++) await call('mail.read', {}, { principal: 'ada@acme.example' })
    await call('pay.refund', { amount: '12.50', currency: 'EUR' }, { mode: 'caller', session: 'ticket-7' })
    const page = await open('/controls/health')
    const rows = () => page.locator('.card', { hasText: 'Budgets' }).locator('tbody tr').allTextContents()
    expect(await rows()).toEqual([
      'readsprincipal ada@acme.example5 of 5 callsNever',
      'refundssession ticket-712.50 EUR of 90.00 EURNever',
    ])
    expect(await page.getByRole('link', { name: 'ticket-7' }).getAttribute('href')).toMatch(
      /activity\?session=ticket-7$/,
    )
    await expectAccessible(page, 'health')

    const edited = [
      { ...budgets[0], window: 'day' },
      { ...budgets[1], currency: 'USD' },
    ]
    await ok(admin.put('/v1/config', { upstreams: { mail: { mcp: mail.url } }, budgets: edited }))
    await page.reload()
    expect(await rows()).toEqual(['readsNobody yet0 of 5 calls—', 'refundsNobody yet0.00 USD of 90.00 USD—'])

    await mail.close()
    for (let i = 0; i < 3; i++) await page.goto(page.url().replace('health', 'tools'))
    await page.getByText('could not be listed').waitFor()
    expect(await list('/v1/upstreams')).toMatchObject([{ breaker: { state: 'closed', failures: 0 } }])
  })

  it('still sees a used-up budget after 1,005 sessions have used another', async () => {
    const { open, call } = await scene({
      budgets: [
        { id: 'reads', per: 'principal', calls: 5, match: { tool: 'mail.read' } },
        { id: 'refunds', per: 'session', amount: 9000, currency: 'EUR' },
      ],
      policy: { extends: 'none', rules: [{ id: 'all', verdict: 'allow' }] },
    })
    for (let i = 0; i < 5; i++) await call('mail.read', {}, { principal: 'ada@acme.example' })
    for (let n = 1; n <= 1005; n++) {
      const amount = n === 1005 ? '80.00' : '12.50'
      await call('pay.refund', { amount, currency: 'EUR' }, { mode: 'caller', session: `ticket-${n}` })
    }
    const page = await open('/controls/health')
    const rows = await page.locator('.card', { hasText: 'Budgets' }).locator('tbody tr').allTextContents()
    expect(rows.slice(0, 2)).toEqual([
      'readsprincipal ada@acme.example5 of 5 callsNever',
      'refundssession ticket-100580.00 EUR of 90.00 EURNever',
    ])
  }, 180_000)
})
