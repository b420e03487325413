import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { afterAll, expect, it } from 'vitest'
import { ok, startGateway } from '../support/gateway.ts'
import { mailScene, signedIn, visitor } from './support.ts'

const gateway = await startGateway()
const { tenant, mail, hold } = await mailScene(gateway)
const base = `/t/${tenant.slug}/console`
afterAll(() => Promise.all([gateway.close(), mail.close()]))

it('shows each role only its part', async () => {
  const { id, receipt } = await hold()
  const parts = {
    approvals: ['', `/${id}`],
    activity: ['', `/actions/${id}`, `/actions/${id}/receipt`, `/sessions/${receipt.locator}`],
    evidence: ['', `/bundle?action=${id}`],
    controls: ['', '/tools', '/health'],
  }
  const all = Object.keys(parts)
  const roles = { approver: ['approvals'], auditor: ['activity', 'evidence'], admin: all, operator: all }
  for (const [role, allowed] of Object.entries(roles)) {
    const person = await signedIn(tenant, tenant[role as keyof typeof roles].key)
    expect((await person.get('')).headers.get('location')).toBe(`${base}/${allowed[0]}`)
    const { html } = await person.get(`/${allowed[0]}`)
    for (const [part, paths] of Object.entries(parts)) {
      expect(html.includes(`href="${base}/${part}"`), `${role} ${part}`).toBe(allowed.includes(part))
      for (const path of paths) {
        const { status } = await person.get(`/${part}${path}`)
        expect(status, `${role} ${part}${path}`).toBe(allowed.includes(part) ? 200 : 403)
      }
    }
  }
})

it('holds a form to the roles of its route', async () => {
  const { id } = await hold()
  const [approver, admin] = [await signedIn(tenant, tenant.approver.key), await signedIn(tenant, tenant.admin.key)]
  const ballot = await approver.formOn(`/approvals/${id}`, 'answer')
  const { csrf } = await admin.formOn('/controls', 'stop')
  expect((await admin.get(`/approvals/${id}`)).text).toContain('Only an approver can answer it')
  const vote = await admin.post(`/approvals/${id}`, { ...ballot, csrf, decision: 'approve' })
  const stop = await approver.post('/controls', { csrf: ballot.csrf, intent: 'stop', scope: 'tenant' })
  for (const { status, text } of [vote, stop])
    expect([status, text]).toEqual([403, expect.stringContaining('needs the role')])
  expect((await ok(tenant.admin.get('/v1/stops'))).data).toEqual([])
})

it('refuses a wrong key, and the key of a program', async () => {
  const cases = [
    ['nonsense', 401, 'not valid'],
    ['', 400, 'Enter a key'],
    [tenant.agent.key, 403, 'has the role agent'],
    [tenant.platform.key, 403, 'has the role platform'],
  ] as const
  for (const [key, status, cause] of cases) {
    const answer = await visitor(tenant).post('/sign-in', { key })
    expect([answer.status, answer.headers.get('set-cookie')]).toEqual([status, null])
    expect(answer.text).toContain(cause)
    expect(answer.html).not.toContain('egk_')
  }
})

it('sets a sealed cookie for this console alone, which dies with its key', async () => {
  const { id, key } = await ok(tenant.admin.post('/v1/keys', { role: 'auditor', name: 'leaver' }))
  const header = (await visitor(tenant).post('/sign-in', { key: ` ${key}\n` })).headers.get('set-cookie')!
  const [cookie = '', ...attributes] = header.split('; ')
  expect(attributes.sort()).toEqual(['HttpOnly', 'Max-Age=3600', `Path=${base}`, 'SameSite=Lax'])
  expect(cookie + Buffer.from(cookie.split('=')[1]!, 'base64url').toString('latin1')).not.toContain(key.slice(-12))
  expect((await visitor(tenant, { cookie }).get('/activity')).status).toBe(200)
  expect((await tenant.anonymous.get('/v1/actions', { cookie })).status).toBe(401)
  expect((await visitor(await gateway.tenant(), { cookie }).get('/activity')).status).toBe(303)

  await ok(tenant.admin.delete(`/v1/keys/${id}`))
  const after = await visitor(tenant, { cookie }).get('/activity')
  expect([after.status, after.text]).toEqual([401, expect.stringContaining('revoked')])
  expect(after.headers.get('set-cookie')).toContain('Max-Age=0')
})

it('goes on from a sign-in only to a page of its own', async () => {
  const after = async (next: string) =>
    (await visitor(tenant).post('/sign-in', { key: tenant.admin.key, next })).headers.get('location')
  expect(await after(`${base}/activity?verdict=DENY`)).toBe(`${base}/activity?verdict=DENY`)
  for (const next of ['https://other.example/', '//other.example', `${base}/../v1/keys`, `${base}/sign-out`]) {
    expect(await after(next)).toBe(base)
  }
})

it("refuses a form from another site, or without its page's token", async () => {
  const admin = await signedIn(tenant, tenant.admin.key)
  const { csrf, ...form } = { ...(await admin.formOn('/controls', 'stop')), scope: 'tenant' } as any
  const earlier = await (await signedIn(tenant, tenant.admin.key)).formOn('/controls', 'stop')
  const answers = [
    await admin.post('/controls', form),
    await admin.post('/controls', { ...form, csrf: earlier.csrf }),
    await admin.post('/controls', { ...form, csrf }, { origin: 'https://other.example' }),
    await admin.post('/controls', { ...form, csrf }, { 'sec-fetch-site': 'same-site' }),
    await visitor(tenant).post('/sign-in', { key: tenant.admin.key }, { 'sec-fetch-site': 'cross-site' }),
  ]
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403])
  expect((await ok(tenant.admin.get('/v1/stops'))).data).toEqual([])
})

it("takes a vote from a person whom the tenant's identity provider names", async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const jwks = { keys: [await exportJWK(publicKey)] }
  const scene = await mailScene(gateway, { identity: { issuer: 'idp', audience: 'egret', jwks, approvers: {} } })
  const claims = { iss: 'idp', aud: 'egret', email: 'kim@acme.example' }
  const jwt = await new SignJWT(claims).setProtectedHeader({ alg: 'ES256' }).setExpirationTime('5m').sign(privateKey)
  const { id } = await scene.hold()
  const kim = visitor(scene.tenant, { 'cf-access-jwt-assertion': jwt })
  expect((await kim.submit(`/approvals/${id}`, 'answer', { decision: 'approve' })).status).toBe(303)
  const { status, approval } = await ok(scene.tenant.admin.get(`/v1/actions/${id}`))
  expect([status, approval.votes[0].approver]).toEqual(['executed', 'kim@acme.example'])

  const { headers } = await signedIn(scene.tenant, scene.tenant.admin.key)
  expect((await visitor(scene.tenant, { ...kim.headers, ...headers }).get('/controls')).status).toBe(200)
  await scene.mail.close()
})

it('sends every page with a strict policy, and errors as pages', async () => {
  const admin = await signedIn(tenant, tenant.admin.key)
  const pages = { '/sign-in': 200, '/activity': 200, '/nowhere': 404, '/approvals/act_1': 404, '/verify': 200 }
  for (const [path, status] of Object.entries(pages)) {
    const { headers, ...answer } = await admin.get(path)
    const policy = headers.get('content-security-policy')!
    expect([answer.status, headers.get('cache-control')]).toEqual([status, 'no-store'])
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/)
    expect(policy).not.toMatch(/unsafe|\*|https?:/)
    expect(policy.includes('connect-src')).toBe(!['/verify', '/sign-in'].includes(path))
  }
  const missing = await visitor({ ...tenant, url: `${gateway.url}/t/nobody` }).get('')
  expect([missing.status, missing.text]).toEqual([404, expect.stringContaining('no such tenant')])
})
