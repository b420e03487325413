// Serves one page: who is asking, then their form if they sent one, then the page or what went wrong.
import { EgretError, ERROR_STATUS, type ErrorType } from '../core/errors.ts'
import { findTenant } from '../doors/admit.ts'
import { asEgretError, type DoorContext, errorHeaders } from '../doors/context.ts'
import { requireAccess } from './api.ts'
import { announcedTools } from './controls/banners.tsx'
import { cookieHeader, cookieOf } from './cookie.ts'
import { clearFlash, flashCookie, flashOf } from './flash.ts'
import { type ConsoleVisit, type Done, type Fields, type Page, type View, withQuery } from './page.ts'
import { htmlResponse, redirect } from './respond.ts'
import { signInPage } from './sign-in.tsx'
import { DoneNotice, WithRefusal } from './ui/forms.tsx'
import { Layout, PublicLayout } from './ui/layout.tsx'
import { Empty } from './ui/parts.tsx'
import { type Html, Text } from './ui/text.tsx'
import { baseOf, checkFormToken, readForm, visitOf } from './visit.ts'

const TITLES: Partial<Record<ErrorType, string>> = {
  permission: 'You do not have access to this',
  not_found: 'Nothing is here',
  rate_limit: 'Too many requests',
  unavailable: 'The gateway is not available',
  internal: 'Something went wrong',
}

const SIGNED_IN = { script: true, refreshes: true } as const

function pathOf(c: DoorContext): string {
  const { pathname, search } = new URL(c.req.url)
  return pathname + search
}

function send(document: Html, error?: EgretError, allowed?: typeof SIGNED_IN): Response {
  return htmlResponse(document, {
    ...allowed,
    ...(error && { status: ERROR_STATUS[error.type], headers: errorHeaders(error) }),
  })
}

export function failureView(c: DoorContext, error: EgretError, base: string = baseOf(c)): View {
  const title = TITLES[error.type] ?? 'That request was not taken'
  const content = (
    <section class="card">
      <Empty icon="alert" title={title} isPage>
        <p>
          <Text>{error.message}</Text>
        </p>
        {error.code !== 'tenant_not_found' && (
          <a class="button" href={base}>
            Back to the console
          </a>
        )}
        <p class="hint mono">
          {error.code} · {c.get('requestId')}
        </p>
      </Empty>
    </section>
  )
  return { title, content }
}

/** For a failure before anyone is known. Where a key would help, it asks for one. */
export async function publicFailure(thrown: unknown, c: DoorContext): Promise<Response> {
  const error = asEgretError(c, thrown)
  if (error.code === 'missing_key') return redirect(withQuery(`${baseOf(c)}/sign-in`, { next: pathOf(c) }))
  if (error.type === 'authentication' || ['token_not_mapped', 'role_not_allowed'].includes(error.code)) {
    const response = await signInPage(c, pathOf(c), error)
    if (cookieOf(c)) response.headers.set('set-cookie', cookieHeader(c, baseOf(c), ''))
    return response
  }
  const { title, content } = failureView(c, error)
  return send(
    <PublicLayout base={baseOf(c)} title={title} narrow>
      {content}
    </PublicLayout>,
    error,
  )
}

export function failure(c: DoorContext, visit: ConsoleVisit, thrown: unknown): Response {
  const error = asEgretError(c, thrown)
  const { title, content } = failureView(c, error)
  return send(
    <Layout visit={visit} title={title}>
      <WithRefusal refused={visit.refused}>{content}</WithRefusal>
    </Layout>,
    error,
    SIGNED_IN,
  )
}

async function show(c: DoorContext, page: Page, visit: ConsoleVisit, done?: Done): Promise<Response> {
  const { refused } = visit
  try {
    requireAccess(visit.caller, page.needs)
    const view = await page.render(visit)
    if (view instanceof Response) return view
    const changedTools = await announcedTools(visit)
    return send(
      <Layout visit={{ ...visit, changedTools }} title={view.title}>
        {done && <DoneNotice done={done} />}
        <WithRefusal refused={refused}>{view.content}</WithRefusal>
      </Layout>,
      c.req.method === 'POST' ? refused?.error : undefined,
      SIGNED_IN,
    )
  } catch (error) {
    return failure(c, visit, error)
  }
}

export async function servePage(c: DoorContext, page: Page): Promise<Response> {
  const visit = await visitOf(c)
  const flash = flashOf(c, visit.tenant)
  if (!flash) return show(c, page, visit)
  const message = 'What you sent before signing in again has not been done. Look it over, and send it again.'
  const refused = flash.unsent && { typed: flash.unsent, error: signInEnded(message) }
  const response = await show(c, page, { ...visit, refused }, flash.done)
  response.headers.append('set-cookie', clearFlash(c))
  return response
}

function signInEnded(message: string): EgretError {
  return new EgretError('authentication', 'sign_in_ended', message)
}

/** Asks for a sign-in, after which the form comes back as it was typed. */
async function keepForSignIn(c: DoorContext, { csrf, once, ...unsent }: Fields): Promise<Response> {
  const cookie = flashCookie(c, await findTenant(c), { path: new URL(c.req.url).pathname, unsent })
  const next = cookie
    ? 'Sign in, and what you typed comes back.'
    : `What you typed is too long to keep, so copy it before you sign in: ${unsent.reason ?? Object.values(unsent).join(' ')}`
  const response = await publicFailure(signInEnded(`Your sign-in has ended, so nothing was done. ${next}`), c)
  if (cookie) response.headers.append('set-cookie', cookie)
  return response
}

/** A form that is taken leads to a page that says what it did. One that is refused comes back as it was typed. */
export async function serveForm(c: DoorContext, page: Page): Promise<Response> {
  const form = await readForm(c)
  const visit = await visitOf(c).catch((error: unknown) => {
    if (!(error instanceof EgretError && error.type === 'authentication')) throw error
  })
  if (!visit) return keepForSignIn(c, form)
  try {
    checkFormToken(visit, form)
    const run = Object.entries(page.forms ?? {}).find(([intent]) => intent === form.intent)?.[1]
    if (!run) throw new EgretError('invalid_request', 'invalid_field', 'This page has no such form.')
    const { next = pathOf(c), ...done } = await run(visit, form)
    return redirect(next, flashCookie(c, visit.tenant, { path: new URL(next, c.req.url).pathname, done }))
  } catch (error) {
    return show(c, page, { ...visit, refused: { typed: form, error: asEgretError(c, error) } })
  }
}
