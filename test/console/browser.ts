// One gateway and one Chromium for a test file, at a desktop's width and a phone's, with an accessibility check.
import { join } from 'node:path'
import axe from 'axe-core'
import type { Browser, BrowserContextOptions, Page } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { launchChromium } from '../../scripts/chromium.ts'
import { setClockBack, withClock } from '../support/clock-worker.ts'
import { type Gateway, startGateway } from '../support/gateway.ts'

export { chromiumPath } from '../../scripts/chromium.ts'

export const DESKTOP = 1280
export const PHONE = 360
export const WIDTHS = [DESKTOP, PHONE]

/** Call inside `describe.skipIf(!chromiumPath)`. */
export function useConsole() {
  let gateway: Gateway
  let browser: Browser
  beforeAll(async () => {
    ;[gateway, browser] = await Promise.all([startGateway({ adjust: withClock }), launchChromium()])
  })
  afterAll(() => Promise.all([browser?.close(), gateway?.close()]))

  return {
    get gateway() {
      return gateway
    },
    /** Go back before making a tenant, then forward in steps, and end with 0. */
    setClockBack: (ms: number) => setClockBack(gateway, ms),
    /** Signs in with `key`, if given. Fails the test on any script error, and on anything that the page's policy blocks. */
    async open(url: string, key?: string, width = DESKTOP, options: BrowserContextOptions = {}) {
      const page = await browser.newPage({ viewport: { width, height: 800 }, ...options })
      page.setDefaultTimeout(15_000)
      const errors: string[] = []
      page.on('console', (message) => {
        // Chromium also logs a page that comes with a 4xx status, as a refused form does.
        const isOwnStatus = /status of 4\d\d/.test(message.text()) && !message.location().url.includes('/assets/')
        if (message.type() === 'error' && !isOwnStatus) errors.push(message.text())
      })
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
    },
  }
}

/**
 * At each width, axe finds nothing and the page does not scroll sideways. With `EGRET_SCREENSHOTS` set to a folder, it
 * also saves `{name}-{width}.png` there.
 */
export async function expectAccessible(page: Page, name: string) {
  const before = page.viewportSize()!
  await page.evaluate(axe.source)
  for (const width of WIDTHS) {
    await page.setViewportSize({ ...before, width })
    const folder = process.env.EGRET_SCREENSHOTS
    // Hiding the caret would add an inline style, which the page's policy blocks.
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true, caret: 'initial' })
    const { violations }: axe.AxeResults = await page.evaluate(
      `axe.run({ preload: false, resultTypes: ['violations'] })`,
    )
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`))
    expect(found, `${name} at ${width} px`).toEqual([])
    expect(await page.evaluate('document.documentElement.scrollWidth'), `${name} at ${width} px`).toBe(width)
  }
  await page.setViewportSize(before)
}
