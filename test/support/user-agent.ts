// A browser without scripts.

/** The test provider's page. */
export const LOGIN_FORM = '<!doctype html><form method="post"><input name="login"><button>Sign in</button></form>'

/** Keeps cookies by origin and path, follows redirects, and signs in as `account` when the provider asks. */
export function userAgent(account: string) {
  const jar = new Map<string, { scope: string; pair: string }>()
  const cookieFor = (url: string) =>
    Array.from(jar.values())
      .filter(({ scope }) => url.startsWith(scope))
      .map(({ pair }) => pair)
      .join('; ')

  /** Makes one request. */
  async function step(url: string, form?: Record<string, string>, headers: object = {}) {
    const sending = form && { method: 'POST', body: new URLSearchParams(form) }
    const response = await fetch(url, {
      ...sending,
      redirect: 'manual',
      headers: { cookie: cookieFor(url), ...headers },
    })
    for (const cookie of response.headers.getSetCookie()) {
      const pair = cookie.split(';')[0]!
      const scope = new URL(url).origin + (/path=([^;]*)/i.exec(cookie)?.[1] ?? '/')
      const key = `${scope} ${pair.split('=')[0]}`
      if (pair.endsWith('=')) jar.delete(key)
      else jar.set(key, { scope, pair })
    }
    const [html, location] = [await response.text(), response.headers.get('location')]
    const next = location === null ? undefined : new URL(location, url).href
    return { url, next, status: response.status, headers: response.headers, html, text: html.replace(/<[^>]*>/g, '') }
  }

  /** Goes on until a page is shown, or until the next address holds `stopAt`. */
  async function open(url: string, form?: Record<string, string>, stopAt?: string): ReturnType<typeof step> {
    const page = await step(url, form)
    if (page.html === LOGIN_FORM) return open(url, { login: account }, stopAt)
    return page.next && !(stopAt && page.next.includes(stopAt)) ? open(page.next, undefined, stopAt) : page
  }

  return { step, open, cookieFor }
}
