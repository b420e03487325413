import { afterAll, expect, it } from 'vitest'
import { startGateway } from '../../support/gateway.ts'
import { startProvider, userAgent } from '../../support/oidc.ts'

const [gateway, idp] = await Promise.all([startGateway(), startProvider()])
afterAll(() => Promise.all([gateway.close(), idp.close()]))

it('sends a browser to the provider and back', async () => {
  const tenant = await idp.tenant(gateway)
  const ann = userAgent('ann')
  const page = await ann.open(`${tenant.url}/login?next=/t/${tenant.slug}/console/verify`)
  expect([page.url, page.status], page.text).toEqual([`${tenant.url}/console/verify`, 200])
  expect(ann.cookieFor(`${tenant.url}/login/callback`)).toMatch(/^egret_login=[\w-]+$/)
})
