// The operator's console, mounted at /console.
import { Hono } from 'hono'
import { type EgretError, ERROR_STATUS } from '../../core/errors.ts'
import { validate } from '../../core/validate.ts'
import { fleetQuery } from '../../core/wire/fleet.ts'
import { admitOperator } from '../../doors/admit.ts'
import { asEgretError, type DoorContext, type DoorEnv, errorHeaders, waitUntilOf } from '../../doors/context.ts'
import { fleetPage } from '../../doors/fleet/overview.ts'
import { tenantBySlug } from '../../tenancy/tenants.ts'
import { assetPath, assetResponse } from '../assets.ts'
import { cookieHeader, sealKey } from '../cookie.ts'
import type { Refused } from '../page.ts'
import { htmlResponse, redirect } from '../respond.ts'
import { failureView } from '../serve.tsx'
import { KeyField } from '../sign-in.tsx'
import { WithRefusal } from '../ui/forms.tsx'
import { Document, PublicLayout } from '../ui/layout.tsx'
import { Notice } from '../ui/parts.tsx'
import type { Html } from '../ui/text.tsx'
import { checkFormToken, queryOf, readForm } from '../visit.ts'
import { Tenants } from './tenants.tsx'
import { BASE, beginVisit, endVisit, type OperatorVisit, operatorVisit } from './visit.ts'

const PAGE_SIZE = 50
const SIGN_IN = `${BASE}/sign-in`

function send(document: Html, error?: EgretError, script?: true): Response {
  return htmlResponse(document, {
    script,
    ...(error && { status: ERROR_STATUS[error.type], headers: errorHeaders(error) }),
  })
}

function signInPage(error?: EgretError): Response {
  return send(
    <PublicLayout base={BASE} title="Sign in" narrow>
      <form class="card pad stack" method="post" action={SIGN_IN}>
        <header>
          <h1>Sign in as the operator</h1>
          <p class="muted">Use the operator's key. Everyone else signs in at their own tenant's console.</p>
        </header>
        {error && <Notice tone="bad">{error.message}</Notice>}
        <KeyField autofocus />
        <button class="primary" type="submit">
          Sign in
        </button>
        <p class="hint">You stay signed in for an hour.</p>
      </form>
    </PublicLayout>,
    error,
  )
}

async function tenantsPage(c: DoorContext, visit: OperatorVisit, refused?: Refused): Promise<Response> {
  const { search, cursor } = queryOf(c)
  const page = await fleetPage(c.env, validate(fleetQuery, { search, cursor, limit: PAGE_SIZE }))
  const bar = (
    <>
      <span class="tenant">All tenants</span>
      <form class="person" method="post" action={`${BASE}/sign-out`}>
        <span>operator</span>
        <button type="submit">Sign out</button>
      </form>
    </>
  )
  return send(
    <Document base={BASE} title="Tenants" bar={bar}>
      <main id="content">
        <WithRefusal refused={refused}>
          <Tenants visit={visit} query={{ search, cursor }} page={page} />
        </WithRefusal>
      </main>
      <script type="module" src={assetPath(BASE, 'console.js')} />
    </Document>,
    refused?.error,
    true,
  )
}

/** Begins a visit to the tenant's own console, which lapses when the operator's does. */
async function openTenant(c: DoorContext): Promise<Response> {
  const form = await readForm(c)
  const visit = await operatorVisit(c)
  try {
    checkFormToken(visit, form)
    const tenant = await tenantBySlug(c.env, form.slug ?? '', waitUntilOf(c))
    const path = `/t/${tenant.slug}/console`
    return redirect(
      path,
      cookieHeader(c, path, sealKey(tenant, c.env.EGRET_OPERATOR_KEY?.trim() ?? '', visit.issuedAt)),
    )
  } catch (error) {
    return tenantsPage(c, visit, { typed: form, error: asEgretError(c, error) })
  }
}

function failure(thrown: unknown, c: DoorContext): Response {
  const error = asEgretError(c, thrown)
  if (error.code === 'missing_key') return redirect(SIGN_IN)
  if (c.req.path === SIGN_IN) return signInPage(error)
  const { title, content } = failureView(c, error, BASE)
  return send(
    <PublicLayout base={BASE} title={title} narrow>
      {content}
    </PublicLayout>,
    error,
  )
}

export const operatorDoor: Hono<DoorEnv> = new Hono<DoorEnv>()

operatorDoor.onError(failure)
operatorDoor.get('/assets/:file', (c) => assetResponse(c.req.param('file')))
operatorDoor.get('/sign-in', () => signInPage())
operatorDoor.post('/sign-in', async (c) => {
  admitOperator(c, (await readForm(c)).key ?? '')
  return redirect(BASE, beginVisit(c))
})
operatorDoor.post('/sign-out', async (c) => {
  await readForm(c)
  return redirect(SIGN_IN, await endVisit(c))
})
operatorDoor.get('/', async (c) => tenantsPage(c, await operatorVisit(c)))
operatorDoor.post('/', openTenant)
