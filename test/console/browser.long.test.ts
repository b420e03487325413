import type { Browser } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { chromiumPath, launchChromium } from '../../scripts/chromium.ts'
import { hashText } from '../../src/core/crypto/hash.ts'
import { type Gateway, ok, startGateway } from '../support/gateway.ts'
import { mailScene, STRANGER } from './support.ts'

describe.skipIf(!chromiumPath)('in Chromium', () => {
  let gateway: Gateway
  let browser: Browser
  let scene: Awaited<ReturnType<typeof mailScene>>
  beforeAll(async () => {
    ;[gateway, browser] = await Promise.all([startGateway(), launchChromium()])
    scene = await mailScene(gateway)
  })
  afterAll(() => Promise.all([browser.close(), gateway.close(), scene.mail.close()]))

  /** Fails the test on any script error, and on anything that the page's own policy blocks. */
  async function open(url: string, key?: string, width = 1280) {
    const page = await browser.newPage({ viewport: { width, height: 800 } })
    const errors: string[] = []
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()))
    page.on('pageerror', (error) => errors.push(error.message))
    onTestFinished(async () => {
      await page.close()
      expect(errors).toEqual([])
    })
    await page.goto(url)
    if (key) {
      await page.getByLabel('Key').fill(key)
      await page.keyboard.press('Enter')
      await page.getByRole('button', { name: 'Sign out' }).waitFor()
      await page.waitForLoadState()
    }
    return page
  }

  it('opens an approval link after sign-in, and approves by keyboard a call that then runs', async () => {
    const { id, approval } = await scene.hold()
    const page = await open(approval.url, scene.tenant.approver.key)
    expect(page.url()).toBe(approval.url)
    expect(await page.locator('h1').textContent()).toBe('bot wants to send something outside with mail.send')
    expect(await page.evaluate('document.cookie')).toBe('')

    await page.getByRole('button', { name: 'Decline' }).click()
    expect(await page.evaluate('document.activeElement.name')).toBe('reason')
    for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
    await page.getByText('Approved, and the call ran.').waitFor()
    expect(scene.sent().map(({ params }) => params.arguments)).toEqual([{ to: STRANGER, body: 'The invoices' }])
    const bundle = await ok(scene.tenant.auditor.get(`/v1/evidence?action=${id}`))
    expect(bundle).toMatch(/"shown_text":true[^\n]*"type":"answer"/)

    await page.getByRole('button', { name: 'Sign out' }).click()
    await page.getByLabel('Key').waitFor()
    expect(await page.context().cookies()).toEqual([])
  })

  it('shows hostile arguments as text, and binds the vote to the text in the page', async () => {
    const markup = '</dd><script>document.title="run"</script><img src=x onerror="document.title=1"><a href="/">&amp;'
    const args = {
      [markup]: markup,
      file: 'invoice\u202efdp.exe',
      note: '\na\u200bb\r\n\0',
      deep: [{ [markup]: '\u2066' }],
    }
    const page = await open((await scene.hold(args)).approval.url, scene.tenant.approver.key)
    const statement = page.locator('#statement')
    const text = (await statement.textContent())!
    expect(await statement.locator('script, img, a').count()).toBe(0)
    expect(await statement.locator('dd').allTextContents()).toEqual(
      expect.arrayContaining([markup, 'invoiceU+202Efdp.exe', '\naU+200Bb\nU+0000']),
    )
    expect(text).not.toMatch(/\p{Cf}/u)
    expect(await page.locator('[name=shown]').inputValue()).toBe(hashText(text))
  })

  it('verifies a good bundle and rejects a changed one, with no request', async () => {
    const { tenant } = scene
    const { id } = await scene.hold()
    const bundle: string = await ok(tenant.auditor.get(`/v1/evidence?action=${id}`))
    const keys = await (await fetch(`${tenant.url}/.well-known/jwks.json`)).text()
    const page = await open(`${tenant.url}/console/verify`)
    await page.context().setOffline(true)
    const give = async (input: string, text: string, outcome: string) => {
      await page.setInputFiles(input, {
        name: `${hashText(text).slice(-6)}.json`,
        mimeType: 'text/plain',
        buffer: Buffer.from(text),
      })
      await page.getByText(outcome).first().waitFor()
    }
    await give('#bundle', `\ufeff${bundle.replaceAll('\n', '\r\n\r\n')}`, 'Now add the public keys')
    await give('#keys', bundle, 'check the keys file')
    await give('#keys', keys, 'Sound: the evidence holds')
    await give('#bundle', bundle.replace('"tool":"mail.send"', '"tool":"mail.sent"'), 'Not sound')
    expect(await page.locator('#report').textContent()).toMatch(/Line \d+: /)
  })

  it('fits every page on a phone', async () => {
    const { id, receipt } = await scene.hold({ ['k'.repeat(300)]: 'v'.repeat(300) }, 's'.repeat(200))
    const base = `${scene.tenant.url}/console`
    const page = await open(base, scene.tenant.admin.key, 360)
    const activity = ['', `/actions/${id}`, `/sessions/${receipt.locator}`].map((path) => `activity${path}`)
    const others = [
      'approvals',
      `approvals/${id}`,
      'evidence',
      'verify',
      'controls',
      'controls/tools',
      'controls/health',
    ]
    for (const path of [...others, ...activity]) {
      await page.goto(`${base}/${path}`)
      expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(360)
    }
  })
})
