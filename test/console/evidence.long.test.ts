import { readFileSync, writeFileSync } from 'node:fs'
import JSZip from 'jszip'
import type { Page } from 'playwright-core'
import { describe, expect, it } from 'vitest'
import { HOUR } from '../../src/core/duration.ts'
import { egret, scratch } from '../support/cli.ts'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { times } from '../support/shop.ts'
import { chromiumPath, expectAccessible, PHONE, useConsole } from './browser.ts'

describe.skipIf(!chromiumPath)('evidence, in Chromium', () => {
  const site = useConsole()

  async function scene() {
    const tenant = await site.gateway.tenant({ policy: { extends: 'none' } })
    const call = (session: string) =>
      ok(tenant.agent.post('/v1/actions', { tool: 'files.delete', args: {}, mode: 'caller', session }))
    return { tenant, call, base: `${tenant.url}/console` }
  }

  async function download(page: Page, name: string, path: string) {
    const [file] = await Promise.all([page.waitForEvent('download'), page.getByText(name, { exact: true }).click()])
    await file.saveAs(path)
    return path
  }

  const headline = (page: Page, text: string) => page.locator('.result h2', { hasText: text }).waitFor()

  it('downloads parts that agree, and says at the top what a receipt shows', async () => {
    await site.setClockBack(2 * HOUR)
    const { tenant, call, base } = await scene()
    const file = scratch()
    const early = await call('early')
    await site.setClockBack(0)
    await verifiedLog(tenant, [early])
    const page = await site.open(`${base}/evidence`, tenant.auditor.key, PHONE)
    const [archive] = await Promise.all([
      download(page, 'Download the evidence', file('evidence.zip')),
      times(10, (index) => call(`meanwhile-${index}`)),
    ])
    const later = await call('later')
    const zip = await JSZip.loadAsync(readFileSync(archive), { checkCRC32: true })
    expect(Object.keys(zip.files)).toEqual(['bundle.jsonl', 'checkpoint.txt', 'jwks.json'])
    for (const part of Object.values(zip.files)) writeFileSync(file(part.name), await part.async('uint8array'))

    // A call that is dated before the bundle and is not in it is what a gateway that left one out would show.
    await site.setClockBack(HOUR)
    const omitted = await call('omitted')
    await site.setClockBack(0)
    for (const [name, { id }] of Object.entries({ early, later, omitted })) {
      await page.goto(`${base}/activity/actions/${id}`)
      await download(page, 'Download', file(name))
    }

    await page.goto(`${base}/verify`)
    await expectAccessible(page, 'verify-empty')
    // The ZIP's own keys count only where the reader puts it in their box.
    await page.setInputFiles('#bundle', archive)
    await page.getByText('Now add the public keys').waitFor()
    for (const box of ['#keys', '#checkpoint']) await page.setInputFiles(box, archive)
    await headline(page, 'Sound: the evidence holds')
    expect((await egret(['verify', archive, '--keys', archive, '--checkpoint', archive])).code).toBe(0)

    writeFileSync(file('cut.zip'), readFileSync(archive).subarray(0, -30))
    await page.setInputFiles('#keys', file('jwks.json'))
    await page.setInputFiles('#checkpoint', file('checkpoint.txt'))
    for (const other of [file('cut.zip'), file('jwks.json'), file('checkpoint.txt')]) {
      await page.setInputFiles('#bundle', other)
      await headline(page, 'This file is not a bundle')
      expect((await egret(['verify', other, '--keys', file('jwks.json')])).out).toContain('NOT A BUNDLE')
    }
    await page.setInputFiles('#bundle', file('bundle.jsonl'))
    const command = [
      'verify',
      file('bundle.jsonl'),
      '--keys',
      file('jwks.json'),
      '--checkpoint',
      file('checkpoint.txt'),
    ]
    const cases = [
      ['early', 'Sound: the evidence holds', 0, /\nSOUND: /],
      ['later', 'Undecided', 2, /Undecided\n.*not in the bundle[\s\S]*Checks/],
      ['omitted', 'Not sound', 1, /receipt_missing/],
    ] as const
    for (const [name, shown, code, printed] of cases) {
      await page.setInputFiles('#receipts', file(name))
      await headline(page, shown)
      await expectAccessible(page, `verify-${name}`)
      const run = await egret([...command, '--receipt', file(name)])
      expect(run).toMatchObject({ code, out: expect.stringMatching(printed) })
    }

    await page.goto(`${base}/activity`)
    await page.goBack()
    await page.setInputFiles('#checkpoint', file('checkpoint.txt'))
    await page.locator('#report > *').waitFor()
    const held = await page
      .locator('.drop input')
      .evaluateAll((all: any[]) => all.map((one) => one.files[0]?.name ?? ''))
    expect(await page.locator('.chosen').allTextContents()).toEqual(held)
    expect(await page.locator('.result').count()).toBe(held[0] ? 1 : 0)
    await page.getByRole('button', { name: 'Remove the files' }).click()
    await page.locator('#report > *').waitFor({ state: 'detached' })
    expect((await page.locator('.chosen').allTextContents()).join('')).toBe('')
  })

  it('lists every call of a finding', async () => {
    const { tenant, call, base } = await scene()
    const ids = await times(105, async () => {
      const { id } = await call('many')
      await ok(tenant.agent.post(`/v1/actions/${id}/result`, { outcome: 'EXECUTED' }))
      return id
    })
    await ok(tenant.auditor.get('/v1/evidence?session=many'))
    const page = await site.open(`${base}/evidence`, tenant.auditor.key, PHONE)
    await page.getByText('List the other 100').click()
    expect((await page.locator('.ids a:visible').allInnerTexts()).sort()).toEqual(ids.sort())
    await expectAccessible(page, 'findings')
  })
})
