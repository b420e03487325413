import { describe, expect, it } from 'vitest'
import { ok } from '../support/gateway.ts'
import { ALLOW_ALL } from '../support/mcp.ts'
import { chromiumPath, expectAccessible, useConsole } from './browser.ts'
import { mailScene } from './support.ts'

describe.skipIf(!chromiumPath)('the policy pages', () => {
  const site = useConsole()

  it('take an admin from a warning to a candidate, its promotion and the way back', async () => {
    const rules = [
      { id: 'typo', match: { tool: 'mail.sned' }, verdict: 'deny' },
      { id: 'watch', mode: 'monitor', match: { tool: 'mail.read' }, verdict: 'step_up' },
    ]
    const { tenant, hold, mail } = await mailScene(site.gateway, { policy: { rules } })
    const { admin } = tenant
    const first = await ok(admin.get('/v1/config'))
    await ok(admin.put('/v1/config/candidate', { ...first, policy: ALLOW_ALL }))
    await hold()
    await expect.poll(async () => (await ok(admin.get('/v1/config/candidate'))).judged, { timeout: 15_000 }).toBe(2)

    const page = await site.open(`${tenant.url}/console/policy`, admin.key)
    await page.getByText('Did you mean mail.send?').waitFor()
    await expectAccessible(page, 'policy-rules')
    await page.getByRole('link', { name: 'Candidate' }).click()
    await page.getByText('Judged 2 calls, with 1 difference.').waitFor()
    await expectAccessible(page, 'policy-candidate')
    await page.getByRole('button', { name: 'Promote it' }).click()
    await page.getByText('The candidate is in force, as revision 2.').waitFor()
    await expectAccessible(page, 'policy-history')
    await page.getByRole('link', { name: 'Revision 1' }).click()
    await page.getByText('Going back to it').waitFor()
    await expectAccessible(page, 'policy-revision')
    await page.getByRole('button', { name: 'Roll back to revision 1' }).click()
    await page.getByText('is in force, as revision 3.').waitFor()
    expect(await ok(admin.get('/v1/config'))).toEqual(first)
    await mail.close()
  })
})
