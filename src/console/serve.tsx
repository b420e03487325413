// Serves one page: who is asking, then their form if they sent one, then the page or what went wrong.
import { EgretError, ERROR_STATUS, type ErrorType } from '../core/errors.ts'
import { asEgretError, type DoorContext, errorHeaders } from '../doors/context.ts'
import { requireAccess } from './api.ts'
import { cookieHeader, cookieOf } from './cookie.ts'
import { type ConsoleVisit, type Page, type View, withQuery } from './page.ts'
import { htmlResponse, redirect } from './respond.ts'
import { signInPage } from './sign-in.tsx'
import { Layout, PublicLayout } from './ui/layout.tsx'
import { Empty, Notice } from './ui/parts.tsx'
import { type Html, Text } from './ui/text.tsx'
import { baseOf, checkFormToken, readForm, visitOf } from './visit.ts'

const TITLES: Partial<Record<ErrorType, string>> = {
  permission: 'You do not have access to this',
  not_found: 'Nothing is here',
  rate_limit: 'Too many requests',
  unavailable: 'The gateway is not available',
  internal: 'Something went wrong',
}

function pathOf(c: DoorContext): string {
  const { pathname, search } = new URL(c.req.url)
  return pathname + search
}

function send(document: Html, error?: EgretError): Response {
  return htmlResponse(document, error && { status: ERROR_STATUS[error.type], headers: errorHeaders(error) })
}

function failureView(c: DoorContext, error: EgretError): View {
  const title = TITLES[error.type] ?? 'That request was not taken'
  const content = (
    <section class="card">
      <Empty icon="alert" title={title} isPage>
        <p>
          <Text>{error.message}</Text>
        </p>
        {error.code !== 'tenant_not_found' && (
          <a class="button" href={baseOf(c)}>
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
export function publicFailure(thrown: unknown, c: DoorContext): Response {
  const error = asEgretError(c, thrown)
  if (error.code === 'missing_key') return redirect(withQuery(`${baseOf(c)}/sign-in`, { next: pathOf(c) }))
  if (error.type === 'authentication' || ['token_not_mapped', 'role_not_allowed'].includes(error.code)) {
    const response = signInPage(c, pathOf(c), error)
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
      {content}
    </Layout>,
    error,
  )
}

async function show(c: DoorContext, page: Page, visit: ConsoleVisit, refusal?: EgretError): Promise<Response> {
  try {
    requireAccess(visit.caller, page.needs)
    const view = await page.render(visit)
    if (view instanceof Response) return view
    return send(
      <Layout visit={visit} title={view.title}>
        {refusal && (
          <Notice tone="bad">
            <Text>{refusal.message}</Text>
          </Notice>
        )}
        {view.content}
      </Layout>,
      refusal,
    )
  } catch (error) {
    return failure(c, visit, error)
  }
}

export async function servePage(c: DoorContext, page: Page): Promise<Response> {
  return show(c, page, await visitOf(c))
}

/** A form that is taken leads back to its page. One that is refused shows the page with the cause, as it was typed. */
export async function serveForm(c: DoorContext, page: Page): Promise<Response> {
  const form = await readForm(c)
  const visit = await visitOf(c)
  let typed = {}
  try {
    checkFormToken(visit, form)
    typed = form
    const run = Object.entries(page.forms ?? {}).find(([intent]) => intent === form.intent)?.[1]
    if (!run) throw new EgretError('invalid_request', 'invalid_field', 'This page has no such form.')
    await run(visit, form)
    return redirect(pathOf(c))
  } catch (error) {
    return show(c, page, { ...visit, typed }, asEgretError(c, error))
  }
}
