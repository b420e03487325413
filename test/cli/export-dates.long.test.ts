import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { withProgress } from '../../src/cli/admin/export-progress.ts'
import { DAY, isoTime } from '../../src/core/duration.ts'
import { captured, egretAs, egret as offline, scratch } from '../support/cli.ts'
import { setClockBack, withClock } from '../support/clock-worker.ts'
import { recordsOf, verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { ordinaryLog } from '../support/scripted-log.ts'
import { act, errorOf, times, useShops } from '../support/shop.ts'

const openShop = useShops({ adjust: withClock })

it('exports the days asked for, as a bundle that verifies and as rows for a spreadsheet', async () => {
  const { gateway } = await openShop()
  const daysAgo = (days: number) => isoTime(Date.now() - days * DAY)
  const [since, until] = [daysAgo(3.5), daysAgo(2.5)]
  await setClockBack(gateway, 5 * DAY)
  const shop = await openShop({ approval: { expires: '7d' } })
  const call = (tool: string, more = {}) => act(shop.agent, tool, { session: 's', principal: '=1+1', ...more })
  await verifiedLog(shop, [await call('get_order')])
  await setClockBack(gateway, 3 * DAY)
  const held = await call('refund', { call_id: '00123' })
  const inPeriod = [held, await call('wipe'), ...(await times(88, () => call('get_order')))]
  await verifiedLog(shop, inPeriod)
  await setClockBack(gateway, 0)
  const answer = { decision: 'decline', reason: '@no, "never"' }
  await verifiedLog(shop, [
    await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, answer)),
    await call('get_order'),
  ])

  const [egret, file] = [egretAs(shop.url, shop.auditor.key), scratch()]
  const period = ['--since', since, '--until', until]
  expect((await egret('export', file('b.jsonl'), ...period, '--keys', file('keys'))).code).toBe(0)
  const bundle = readFileSync(file('b.jsonl'), 'utf8')
  const { records } = await verifiedLog(shop, [])
  expect(recordsOf(bundle)).toEqual(records.filter(({ at }) => since <= at && at < until))
  expect(await offline(['verify', file('b.jsonl'), '--keys', file('keys')])).toMatchObject({ code: 0 })

  expect((await egret('export', file('a.csv'), ...period, '--csv', '--details')).out).toContain('90 actions')
  const [header, first, second, ...rest] = readFileSync(file('a.csv'), 'utf8').split('\r\n')
  expect(header).toMatch(/^\ufeffcreated_at,id,session,agent,tool,.*,principal,approvers,reasons,/)
  expect(first).toContain(`${held.created_at},${held.id},`)
  expect(first).toContain(',shop.refund,api,gateway,STEP_UP,enforced,refunds,denied,person,')
  expect(first).toContain(`,'=1+1,approver-1,"'@no, ""never""",,'00123,`)
  expect(second).toContain(',DENY,enforced,never,denied,policy,')
  expect(rest).toHaveLength(89)
  expect((await egret('export', '--csv', '--until', '2001-01-01')).out).toMatch(/^\ufeffcreated_at,[^\n]*\n$/)

  for (const [query, refusal] of Object.entries({
    'since=2030-02-30': 'since',
    'since=2030-01-01&until=2030-01-01': 'until',
    'since=2030-01-01&from=0': 'session',
  })) {
    expect(await errorOf(shop.auditor.get(`/v1/evidence?${query}`))).toMatch(new RegExp(`^400 \\w+ ${refusal}$`))
  }
  expect(await egret('export', '--since', '1/2/2030')).toMatchObject({
    code: 2,
    err: expect.stringContaining('must be a date'),
  })
  expect((await egret('export', '--csv', '--keys', file('keys'))).code).toBe(2)
})

it('tells its progress on standard error, and passes the bundle on whole', async () => {
  const bundle = await ordinaryLog().log.bundle()
  const chunks = bundle.match(/[\s\S]{1,100}/g)!.map((text) => Buffer.from(text))
  let passed: Uint8Array[] = []
  const { out, err } = await captured(async () => {
    passed = await Array.fromAsync(withProgress(chunks, 0))
  })
  expect([out, Buffer.concat(passed).toString()]).toEqual(['', bundle])
  expect(err).toContain(`Exported 99% of ${recordsOf(bundle).length} records`)
})
