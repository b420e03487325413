import { EgretError, ERROR_STATUS } from '../core/errors.ts'
import { findTenant } from '../doors/admit.ts'
import { asEgretError, type DoorContext, errorHeaders, waitUntilOf } from '../doors/context.ts'
import { clearLoginCookie, signedIn } from '../doors/login/browser.ts'
import { hasLogin } from '../doors/login/person.ts'
import { SYSTEM } from '../tenancy/caller.ts'
import { changeTenant } from '../tenancy/tenants.ts'
import { cookieHeader, keyVisit, sealKey } from './cookie.ts'
import { withQuery } from './page.ts'
import { htmlResponse, redirect } from './respond.ts'
import { PublicLayout } from './ui/layout.tsx'
import { Notice } from './ui/parts.tsx'
import type { Html } from './ui/text.tsx'
import { admitPerson, baseOf, queryOf, readForm } from './visit.ts'

/** Sealed, a longer one would not fit in a cookie. */
const MAX_KEY_LENGTH = 2048

/** Only a page of this tenant's console can follow a sign-in. */
function destination(c: DoorContext, next = ''): string {
  const url = URL.parse(next, c.req.url)
  const isPage = url?.pathname.startsWith(`${baseOf(c)}/`) && !url.pathname.includes('/sign-')
  return url && isPage ? url.pathname + url.search : baseOf(c)
}

export function KeyField({ autofocus }: { autofocus: boolean }): Html {
  return (
    <label class="field">
      Key
      <input class="mono" type="password" name="key" autocomplete="current-password" required autofocus={autofocus} />
    </label>
  )
}

/** `next` is the page to open afterwards. */
export async function signInPage(c: DoorContext, next: string | undefined, error?: EgretError): Promise<Response> {
  const offersLogin = await findTenant(c).then(hasLogin, () => false)
  const base = baseOf(c)
  const isForApproval = next?.startsWith(`${base}/approvals/`)
  // The provider would otherwise send back at once the account that has just been refused, or signed out of.
  const again = error?.code === 'role_not_allowed' || queryOf(c).again ? 1 : undefined
  const login = { next: destination(c, next), again }
  const page = (
    <PublicLayout base={base} title="Sign in" narrow>
      <form class="card pad stack" method="post" action={`${base}/sign-in`}>
        <header>
          <h1>Sign in to {c.req.param('tenant')}</h1>
          <p class="muted">
            Use {offersLogin && 'your work account, or '}
            {isForApproval ? 'your approver key, and the held call opens.' : 'your approver, auditor or admin key.'}
          </p>
        </header>
        {error && <Notice tone="bad">{error.message}</Notice>}
        {offersLogin && (
          <a class="button" href={withQuery(base.replace(/console$/, 'login'), login)} autofocus>
            Sign in with your work account
          </a>
        )}
        <input type="hidden" name="next" value={destination(c, next)} />
        <KeyField autofocus={!offersLogin} />
        <button class={offersLogin ? undefined : 'primary'} type="submit">
          Sign in
        </button>
        <p class="hint">You stay signed in for an hour, or until your access is revoked.</p>
      </form>
      <p class="hint centred">
        Checking evidence needs no key. <a href={`${base}/verify`}>Verify a bundle</a>
      </p>
    </PublicLayout>
  )
  return htmlResponse(page, error && { status: ERROR_STATUS[error.type], headers: errorHeaders(error) })
}

export async function showSignIn(c: DoorContext): Promise<Response> {
  await findTenant(c)
  return signInPage(c, queryOf(c).next)
}

export async function signIn(c: DoorContext): Promise<Response> {
  const { key, next } = await readForm(c)
  try {
    if (!key || key.length > MAX_KEY_LENGTH) {
      throw new EgretError('invalid_request', 'invalid_field', `Enter a key of up to ${MAX_KEY_LENGTH} characters.`)
    }
    const { tenant } = await admitPerson(c, key)
    return redirect(destination(c, next), cookieHeader(c, baseOf(c), sealKey(tenant, key, Date.now())))
  } catch (error) {
    return signInPage(c, next, asEgretError(c, error))
  }
}

/** Ends the visit on the server too, so that a copy of its cookie is worth nothing. */
export async function signOut(c: DoorContext): Promise<Response> {
  await readForm(c)
  const tenant = await findTenant(c)
  const person = signedIn(c, tenant)
  const visits = [keyVisit(c, tenant), person].flatMap((visit) => visit?.id ?? [])
  if (visits.length > 0) {
    await changeTenant({ env: c.env, tenant, waitUntil: waitUntilOf(c) }, (object) =>
      object.endSignIns(SYSTEM, { visits }),
    )
  }
  const response = redirect(withQuery(`${baseOf(c)}/sign-in`, { again: person && 1 }), cookieHeader(c, baseOf(c), ''))
  if (person) response.headers.append('set-cookie', clearLoginCookie(c, tenant))
  return response
}
