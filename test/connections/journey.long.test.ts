// Both sides of OAuth at once, with real providers, the official MCP client and Chromium.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Page } from 'playwright-core'
import { afterAll, describe, expect, it } from 'vitest'
import { chromiumPath, expectAccessible, useConsole } from '../console/browser.ts'
import { ok } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { officialClient } from '../support/oauth-client.ts'
import { startProvider } from '../support/oidc.ts'
import { startNotes } from './support.ts'

const [idp, notes, program] = await Promise.all([
  startProvider(),
  startNotes(),
  recordingServer(() => new Response('Signed in')),
])
afterAll(() => Promise.all([idp.close(), notes.close(), program.close()]))

async function typeName(page: Page, account: string) {
  await page.locator('[name=login]').fill(account)
  await page.keyboard.press('Enter')
}

const textOf = (result: any): string => result.content[0].text

describe.skipIf(!chromiumPath)('in Chromium', () => {
  const site = useConsole()

  /** A person with a browser, and a client that is given only `url`. */
  async function person(url: string, name: string, client: object) {
    const page = await site.open('about:blank')
    const authorize = async (address: string) => {
      await page.goto(address)
      await typeName(page, name)
      await page.getByRole('button', { name: 'Allow' }).click()
      await page.waitForURL(`${program.url}/**`)
      return new URL(page.url()).searchParams
    }
    const { mcp } = await officialClient(url, authorize, { redirectUrl: `${program.url}/callback`, ...client })
    async function connect(link: string, onPage?: (name: string) => Promise<void>) {
      await page.goto(link)
      await onPage?.('connect')
      await page.getByRole('button', { name: 'Continue to notes' }).click()
      const done = page.getByRole('heading', { name: 'Your notes account is connected' })
      await done.or(page.locator('[name=login]')).waitFor()
      if (!(await done.isVisible())) await typeName(page, `${name}-at-notes`)
      await done.waitFor()
      await onPage?.('connected')
    }
    const names = async () => (await mcp.listTools()).tools.map((tool: any) => tool.name)
    return { page, mcp, connect, names, call: (tool: string) => mcp.callTool({ name: tool, arguments: {} }) }
  }

  it('two users sign in, connect, get their own data, outlive a token, and are asked again after a revocation', async () => {
    const tenant = await idp.tenant(site.gateway, { upstreams: { notes: { mcp: notes.url, user_oauth: {} } } })
    const url = `${tenant.url}/mcp`
    const capabilities = { elicitation: { url: {} } }
    notes.tokenSeconds = 3

    // Ann's client speaks 2026-07-28. It opens the link and answers at once, and its one request ends connected.
    const ann = await person(url, 'ann', {
      options: { capabilities, versionNegotiation: { mode: { pin: '2026-07-28' } } },
    })
    const links: string[] = []
    let connecting: Promise<void> | undefined
    ann.mcp.setRequestHandler('elicitation/create', ({ params }: any) => {
      const isFirst = links.push(params.url) === 1
      connecting = ann.connect(params.url, isFirst ? (name) => expectAccessible(ann.page, name) : undefined)
      return { action: 'accept' }
    })
    expect(await ann.names()).toEqual(['notes__get_connection'])
    expect(textOf(await ann.call('notes__get_connection'))).toContain('account is connected')
    await connecting
    expect(await ann.names()).toEqual(['notes__get_notes'])
    expect(textOf(await ann.call('notes__get_notes'))).toBe('the notes of ann-at-notes')

    // Bob's speaks 2025-11-25. Ann's link is of no use to him, and he gets his own.
    const bob = await person(url, 'bob', { version: 'v1', options: { capabilities } })
    await bob.page.goto(links[0]!)
    await bob.page.getByText('This link was made for someone else').waitFor()
    await expectAccessible(bob.page, 'another-users-link')
    const bobsLink = () => bob.call('notes__get_notes').catch((error: any) => error.elicitations[0].url)
    await bob.connect(await bobsLink())
    expect(textOf(await bob.call('notes__get_notes'))).toBe('the notes of bob-at-notes')

    const refreshes = notes.refreshes
    notes.tokenSeconds = 600
    await sleep(3000)
    expect(textOf(await ann.call('notes__get_notes'))).toBe('the notes of ann-at-notes')
    expect(textOf(await bob.call('notes__get_notes'))).toBe('the notes of bob-at-notes')
    expect(notes.refreshes).toBe(refreshes + 2)

    // Ann revokes on her page, and Bob at the provider.
    await ann.page.getByRole('link', { name: 'See your connections' }).click()
    await ann.page.getByText('Connected since').waitFor()
    await expectAccessible(ann.page, 'connections')
    await ann.page.getByRole('button', { name: 'Revoke notes' }).click()
    await ann.page.getByText('Not connected').waitFor()
    await expect.poll(() => notes.revocations).toBe(1)
    expect(textOf(await ann.call('notes__get_notes'))).toBe('the notes of ann-at-notes')
    await connecting
    expect(links).toHaveLength(2)

    await notes.withdraw('bob-at-notes')
    expect(await bobsLink()).toContain('/connections/notes/')
    const { data } = await ok(tenant.admin.get('/v1/connections'))
    expect(data.map(({ principal, status }: any) => `${principal} ${status}`).sort()).toEqual([
      'ann@acme.example active',
      'bob@acme.example expired',
    ])
    expect(notes.calls.map((account) => account.slice(0, 3))).toEqual(['ann', 'bob', 'ann', 'bob', 'ann'])
  }, 180_000)
})
