import { readFileSync } from 'node:fs'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { expect, it } from 'vitest'
import { parse } from 'yaml'
import { identitySchema } from '../../src/core/config/identity.ts'
import { callerOfJwt } from '../../src/doors/jwt.ts'

const { publicKey, privateKey } = await generateKeyPair('ES256')
const jwks = { keys: [await exportJWK(publicKey)] }
const manual = readFileSync('docs/reference/gateway.md', 'utf8')
const access = parse(/For Cloudflare Access:\s+```yaml\n([^`]+)/.exec(manual)?.[1] ?? '').identity
const other = { issuer: 'https://id.example', audience: 'egret' }

async function callerOf(section: typeof access, claims: object) {
  const token = await new SignJWT({ iss: section.issuer, aud: [section.audience], ...claims })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('1h')
    .sign(privateKey)
  return callerOfJwt({} as never, identitySchema.parse({ ...section, jwks }), token)
}

const ann = { type: 'app', sub: '7335d417', email: 'ann@acme.example', custom: { groups: ['finance'], upn: 'a@corp' } }
const service = { type: 'app', sub: '', common_name: 'e367826f93b8d711.access' }

it('admits Access’s people and service tokens under the documented settings, and nobody else', async () => {
  expect(await callerOf(access, ann)).toMatchObject({ role: 'approver', aliases: [ann.email, ann.sub, 'a@corp'] })
  const { common_name: name } = service
  expect(await callerOf(access, service)).toMatchObject({ role: 'agent', name, principal: { ref: name } })
  for (const claims of [
    { ...ann, custom: undefined },
    { ...service, common_name: 'other.access' },
  ]) {
    await expect(callerOf(access, claims)).rejects.toMatchObject({ code: 'token_not_mapped' })
  }
})

it('looks under `custom` unasked only in a token from Access', async () => {
  const approvers = { require: { groups: 'finance' } }
  expect((await callerOf({ ...access, approvers }, ann)).role).toBe('approver')
  await expect(callerOf({ ...other, approvers }, ann)).rejects.toMatchObject({ code: 'token_not_mapped' })
})

it.each([
  ['realm_access.roles', { realm_access: { roles: ['x'] } }],
  ['https://acme.example/roles', { 'https://acme.example/roles': ['x'] }],
  ['custom.https://acme.example/roles', { custom: { 'https://acme.example/roles': 'x' } }],
])('finds the claim %s', async (name, claims) => {
  const section = { ...other, approvers: { require: { [name]: 'x' } } }
  expect((await callerOf(section, { email: 'a@b.example', ...claims })).role).toBe('approver')
})

it('keeps every name of an agent’s person, up to a limit', async () => {
  const emails = Array.from({ length: 100 }, (_, at) => `${at}@acme.example`)
  const claims = { azp: 'bot', sub: 'u1', email: 'u1@acme.example', staff: { id: 'e7' }, emails, upn: 'u@corp' }
  const { aliases } = await callerOf({ ...other, agents: { principal_claim: 'staff.id' } }, claims)
  expect(aliases?.slice(0, 5)).toEqual(['e7', 'u1', 'u1@acme.example', 'u@corp', '0@acme.example'])
  expect(aliases).toHaveLength(32)
})
