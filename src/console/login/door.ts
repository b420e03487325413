// The pages of a sign-in at the tenant's OpenID provider, mounted at /t/{tenant}.
import { Hono } from 'hono'
import { findTenant } from '../../doors/admit.ts'
import type { DoorEnv } from '../../doors/context.ts'
import { finishLogin, startLogin } from '../../doors/login/browser.ts'
import { serveAuthorization } from './consent.tsx'
import { loginFailure } from './failure.tsx'

export const loginDoor: Hono<DoorEnv> = new Hono<DoorEnv>()

loginDoor.onError((thrown, c) => loginFailure(c, thrown))
loginDoor.get('/login', async (c) =>
  startLogin(c, await findTenant(c), c.req.query('next') ?? '', 'again' in c.req.query()),
)
loginDoor.get('/login/callback', async (c) => finishLogin(c, await findTenant(c)))
loginDoor.on(['GET', 'POST'], '/oauth/authorize', serveAuthorization)
