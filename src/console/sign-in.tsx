import { EgretError, ERROR_STATUS } from '../core/errors.ts'
import { findTenant } from '../doors/admit.ts'
import { asEgretError, type DoorContext, errorHeaders } from '../doors/context.ts'
import { cookieHeader, sealKey } from './cookie.ts'
import { htmlResponse, redirect } from './respond.ts'
import { PublicLayout } from './ui/layout.tsx'
import { Notice } from './ui/parts.tsx'
import { admitPerson, baseOf, queryOf, readForm } from './visit.ts'

/** Sealed, a longer one would not fit in a cookie. */
const MAX_KEY_LENGTH = 2048

/** Only a page of this tenant's console can follow a sign-in. */
function destination(c: DoorContext, next = ''): string {
  const url = URL.parse(next, c.req.url)
  const isPage = url?.pathname.startsWith(`${baseOf(c)}/`) && !url.pathname.includes('/sign-')
  return url && isPage ? url.pathname + url.search : baseOf(c)
}

/** `next` is the page to open afterwards. */
export function signInPage(c: DoorContext, next: string | undefined, error?: EgretError): Response {
  const base = baseOf(c)
  const isForApproval = next?.startsWith(`${base}/approvals/`)
  const page = (
    <PublicLayout base={base} title="Sign in" narrow>
      <form class="card pad stack" method="post" action={`${base}/sign-in`}>
        <header>
          <h1>Sign in to {c.req.param('tenant')}</h1>
          <p class="muted">
            {isForApproval
              ? 'Use your approver key, and the held call opens.'
              : 'Use your approver, auditor or admin key.'}
          </p>
        </header>
        {error && <Notice tone="bad">{error.message}</Notice>}
        <input type="hidden" name="next" value={destination(c, next)} />
        <label class="field">
          Key
          <input class="mono" type="password" name="key" autocomplete="current-password" required autofocus />
        </label>
        <button class="primary" type="submit">
          Sign in
        </button>
        <p class="hint">You stay signed in for an hour, or until the key is revoked.</p>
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

export async function signOut(c: DoorContext): Promise<Response> {
  await readForm(c)
  return redirect(`${baseOf(c)}/sign-in`, cookieHeader(c, baseOf(c), ''))
}
