import type { Page } from 'playwright-core'
import { describe, expect, it, onTestFinished } from 'vitest'
import { MINUTE } from '../../src/core/duration.ts'
import { ok } from '../support/gateway.ts'
import { chromiumPath, expectAccessible, PHONE, useConsole } from './browser.ts'
import { doubleClick, mailScene, STRANGER } from './support.ts'

const hold = (id: string, tool: string, approval: object = {}, reason?: string) => ({
  id,
  match: { tool: [tool] },
  verdict: 'step_up',
  approval,
  reason,
})
const policy = {
  rules: [
    { ...hold('refunds', 'pay.refund'), match: { tool: ['pay.refund'], amount_over: 1000 } },
    hold('brief', 'pay.capture', { expires: '10m' }),
    hold('finance', 'pay.wire', { approvers: ['approver-1', 'lee'] }, 'Finance checks each wire.'),
    hold('legal', 'pay.wire', { approvers: ['kim'] }, 'Legal checks each payee.'),
  ],
}

describe.skipIf(!chromiumPath)('an approver', () => {
  const site = useConsole()

  async function scene() {
    const made = await mailScene(site.gateway, { policy, perimeter: { domains: ['acme.example'], amounts: 'minor' } })
    onTestFinished(() => made.mail.close())
    const { tenant, call } = made
    const pay = (tool: string, args: object, principal = 'ada@acme.example') =>
      call(tool, { currency: 'EUR', ...args }, { mode: 'caller', principal })
    const open = (path: string, width?: number, key = tenant.approver.key) =>
      site.open(`${tenant.url}/console${path}`, key, width)
    const statusOf = async ({ id }: { id: string }) => (await ok(tenant.admin.get(`/v1/actions/${id}`))).status
    return { ...made, pay, open, statusOf }
  }
  const rows = (page: Page) => page.locator('.waiting').allTextContents()
  const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click()

  it('tells calls apart, finds them, sees new ones, and goes on from one answer to the next', async () => {
    await site.setClockBack(20 * MINUTE)
    const { pay, hold, open, statusOf } = await scene()
    const lapsed = await pay('pay.capture', { amount: 1 })
    const refunds = []
    for (let i = 0; i < 25; i++) {
      const args = { order: `A-${i}`, amount: i === 17 ? 99_000_000 : 2000 + i, email: `customer${i}@shop.example` }
      refunds.push(await pay('pay.refund', args, i === 1 ? 'Approver-1' : undefined))
    }
    await site.setClockBack(8 * MINUTE)
    await pay('pay.capture', { amount: 500, currency: 'JPY' })
    await site.setClockBack(0)

    const page = await open('/approvals')
    await page.getByText('26 calls waiting, 25 for you · 500 JPY and 990,482.83 EUR in all').waitFor()
    expect(await statusOf(lapsed)).toBe('expired')
    const [first, second, third] = await rows(page)
    expect(first).toMatch(/pay\.capture.*500 JPYWaits for you[12] min left/)
    expect(second).toMatch(
      /for ada@acme\.examplecustomer0@shop\.example.*A-0.*over 10\.00 EUR.*20\.00 EURWaits for you(9|10) min/,
    )
    expect(third).toContain('Your own call')
    await hold()
    await page.getByText(STRANGER).waitFor()
    expect(await page.title()).toContain('Approvals (27)')
    await expectAccessible(page, 'queue')

    await page.getByLabel('Search').fill('a-17 990,000')
    await press(page, 'Show')
    await page.getByText('1 of 27 calls waiting').waitFor()
    await page.getByLabel('Search').fill('')
    await page.getByLabel('Tool').selectOption('pay.refund')
    await page.getByLabel('Waits for').selectOption('me')
    await page.getByLabel('Sort by').selectOption('amount')
    await press(page, 'Show')
    await page.getByText('24 of 27 calls waiting').waitFor()
    await page.locator('.waiting').first().click()
    await page.getByText('990,000.00 EUR').waitFor()

    await doubleClick(page, page.getByRole('button', { name: 'Approve' }))
    expect(await page.locator('#done').textContent()).toContain(
      'You approved pay.refund of 990,000.00 EUR for bot. This is the next call',
    )
    expect(await page.locator('#statement').textContent()).toContain('A-24')
    expect([await statusOf(refunds[17]), await statusOf(refunds[24])]).toEqual(['approved', 'pending_approval'])
    await expectAccessible(page, 'approval')
    await page.locator('.back').click()
    await page.getByText('23 of 26 calls waiting').waitFor()
    expect(await page.getByLabel('Sort by').inputValue()).toBe('amount')

    await page.context().clearCookies()
    await page.route('**/approvals?*', (route) => route.fulfill({ status: 401, body: '' }))
    await page.getByText('This list has stopped updating').waitFor()
  })

  it('is shown the calls that wait on going back to a page whose calls are all answered', async () => {
    const { pay, open, tenant } = await scene()
    await Promise.all(Array.from({ length: 51 }, (_, i) => pay('pay.refund', { amount: 2000 + i })))
    await expect.poll(async () => (await ok(tenant.admin.get('/v1/actions'))).data.length, { timeout: 15_000 }).toBe(51)
    const page = await open('/approvals?page=2', PHONE)
    await page.locator('.waiting').click()
    await press(page, 'Approve')
    await page.locator('#done').waitFor()
    await page.locator('.back').click()
    await page.getByText('50 calls waiting').waitFor()
    expect([page.url().endsWith('page=2'), (await rows(page)).length]).toEqual([true, 50])
  })

  it('sees each right-to-left value in its true place, and CRLF as the end of a line', async () => {
    const { hold, open } = await scene()
    const args = {
      map: { צפון: 100, דרום: 900 },
      list: ['אחד', 'שתיים'],
      sentence: 'שלח invoice אל Dana היום',
      path: '/srv/ראשון/שני',
      note: 'One\r\nTwo',
    }
    const page = await open(`/approvals/${(await hold(args)).id}`)
    const leftToRight = (words: string[]) =>
      page.evaluate(`((words) => {
        const nodes = document.createTreeWalker(document.querySelector('.arguments'), NodeFilter.SHOW_TEXT)
        const left = {}
        while (nodes.nextNode()) for (const word of words) {
          const at = nodes.currentNode.data.indexOf(word), range = new Range()
          if (at < 0) continue
          range.setStart(nodes.currentNode, at)
          range.setEnd(nodes.currentNode, at + word.length)
          left[word] = range.getBoundingClientRect().left
        }
        return Object.keys(left).sort((a, b) => left[a] - left[b])
      })(${JSON.stringify(words)})`)
    const sentence = args.sentence.split(' ').reverse()
    for (const words of [['צפון', '100', 'דרום', '900'], args.list, sentence, ['srv', 'ראשון', 'שני']]) {
      expect(await leftToRight(words)).toEqual(words)
    }
    expect(await page.locator('#statement').textContent()).not.toMatch(/U\+000D|invisible/)
    await expectAccessible(page, 'right-to-left')
  })

  it('sees both rules and who is still needed, and later that the names were erased', async () => {
    const { pay, open, tenant } = await scene()
    const { id } = await pay('pay.wire', { amount: 500 })
    const page = await open(`/approvals/${id}`)
    const decision = () => page.locator('aside').textContent()
    expect(await page.locator('#statement').textContent()).toMatch(/Finance checks each wire.*Legal checks each payee/)
    await press(page, 'Approve')
    await page.getByText('You have approved. It still needs 1 approval from kim.').waitFor()
    expect(await decision()).toContain('1 of 1 from approver-1 or lee0 of 1 from kim')
    await expectAccessible(page, 'two-rules')
    const [lee, kim] = [await tenant.as('approver', 'lee'), await tenant.as('approver', 'kim')]
    expect((await ok(lee.get(`/v1/actions/${id}`))).approval.you).toBe('not_needed')
    expect(JSON.stringify(await ok(tenant.agent.get(`/v1/actions/${id}`)))).not.toMatch(/kim|approver-1/)

    await ok(kim.post(`/v1/actions/${id}/answer`, { decision: 'approve' }))
    await ok(tenant.admin.post('/v1/erasures', { principal: 'ada@acme.example' }))
    await page.reload()
    expect(await decision()).toMatch(/Approvals2Asked.*(Someone whose name was erased approved.*){2}/)
    const auditor = await open(`/activity/actions/${id}`, PHONE, tenant.auditor.key)
    expect(await auditor.getByText('Someone whose name was erased approved').count()).toBe(2)
  })

  it('is warned before approving, and told why an approved call did not end well', async () => {
    const { pay, hold, open, tenant, mail } = await scene()
    const page = await open(`/approvals/${(await pay('pay.refund', { amount: 2000 }, 'approver-1')).id}`, PHONE)
    await page.getByText('This call is made for you').waitFor()
    expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0)

    const [stopped, failing, lost] = [await hold(), await hold(), await hold()]
    await ok(tenant.admin.put('/v1/stops/tenant', { reason: 'Incident 7' }))
    await page.goto(stopped.approval.url)
    await page.locator('.ballot').getByText('An admin has stopped this tenant').waitFor()
    await expectAccessible(page, 'stopped')
    await press(page, 'Approve')
    await page.getByText(/did not run.*Once an admin has lifted the stop/).waitFor()
    expect(await page.content()).not.toContain('Incident 7')
    await ok(tenant.admin.delete('/v1/stops/tenant'))

    const endings = [
      [failing, () => ({ content: [], isError: true }), /the call failed.*\(tool_error\).*make the call again/],
      [lost, () => 'nonsense', /nobody knows whether the call ran.*Check in the tool’s own system/],
    ] as const
    for (const [held, answer, said] of endings) {
      mail.on['tools/call'] = answer as any
      await page.goto(held.approval.url)
      await press(page, 'Approve')
      await page.getByText(said).waitFor()
    }
    await expectAccessible(page, 'unknown')
  })

  it('loses no reason to a sign-in that has ended, and cannot decline with spaces', async () => {
    const { hold, open, tenant } = await scene()
    const { id } = await hold()
    const page = await open(`/approvals/${id}`, PHONE)
    await page.getByLabel('Reason').fill('   ')
    await press(page, 'Decline')
    await expect.poll(() => page.locator('.fault').textContent()).toBe('Reason is needed to decline.')
    await expect.poll(() => page.evaluate('document.activeElement.name')).toBe('reason')
    await expectAccessible(page, 'no-reason')

    await page.getByLabel('Reason').fill('Not our supplier')
    await page.context().clearCookies()
    await press(page, 'Decline')
    await page.getByText('Your sign-in has ended, so nothing was done').waitFor()
    await page.getByLabel('Key').fill(tenant.approver.key)
    await page.keyboard.press('Enter')
    await page.getByText('has not been done').waitFor()
    expect(await page.getByLabel('Reason').inputValue()).toBe('Not our supplier')
    await press(page, 'Decline')
    await page.getByText('You declined mail.send for bot.').waitFor()
    expect((await ok(tenant.agent.get(`/v1/actions/${id}`))).reason).toContain('The approver wrote: "Not our supplier"')
  })

  it('has an approval remembered, which an admin makes standing and revokes', async () => {
    const { hold, call, open, tenant } = await scene()
    const { id } = await hold({ body: 'One' }, 'first')
    const page = await open(`/approvals/${id}`)
    await page.getByLabel('Remember my approval').check()
    await press(page, 'Approve')
    await page.getByText('Your approval is remembered for its session.').waitFor()
    const send = async (session: string) => {
      await call('mail.read', {}, { session })
      return (await call('mail.send', { to: STRANGER, body: 'Two' }, { session })).status
    }
    expect([await send('first'), await send('second')]).toEqual(['executed', 'pending_approval'])

    const admin = await open(`/approvals/${id}`, undefined, tenant.admin.key)
    await admin.getByLabel('Reason').fill('Our accountant')
    await expectAccessible(admin, 'make-standing')
    await press(admin, 'Make it standing')
    await admin.getByRole('cell', { name: 'Our accountant' }).waitFor()
    await expectAccessible(admin, 'standing')
    expect(await send('third')).toBe('executed')
    await admin.getByRole('button', { name: 'Revoke' }).click()
    await admin.getByText('Revoked the standing approval of mail.send for bot.').waitFor()
    expect(await send('fourth')).toBe('pending_approval')
  })
})
