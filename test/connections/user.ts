// What a user, their browser and their application's backend do.
import { ok, type TestTenant } from '../support/gateway.ts'
import type { userAgent } from '../support/user-agent.ts'

type Browser = ReturnType<typeof userAgent>

/** Nothing is sent there: `confirmAs` plays the application. */
export const CONFIRM_URL = 'https://app.example/egret'

/** Opens a page, and has the backend say that this browser is `principal`'s. */
export async function confirmAs(tenant: TestTenant, browser: Browser, url: string, principal: string, more = {}) {
  const ticket = new URL((await browser.step(url)).next!).searchParams.get('ticket')
  const { redirect_url } = await ok(tenant.platform.post('/v1/connections/confirm', { ticket, principal, ...more }))
  return browser.open(redirect_url)
}

export const fieldOf = (page: { html: string }, name: string) =>
  new RegExp(`name="${name}" value="([^"]*)"`).exec(page.html)?.[1] ?? ''

/** Sends the consent form. With `stopAt`, the answer's `next` is the first address that holds it. */
export const consent = (browser: Browser, page: { url: string; html: string }, stopAt?: string) =>
  browser.open(page.url, { csrf: fieldOf(page, 'csrf') }, stopAt)

export const call = (tenant: TestTenant, principal?: string, tool = 'code.get_me', more: object = {}) =>
  ok(tenant.agent.post('/v1/actions', { tool, principal, ...more }))
