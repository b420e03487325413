/** A longer or stranger last step of a path may be a credential, and is not quoted. */
const PLAIN_STEP = /\/[a-z]{1,12}\/?$/i

/** What to do about a redirect that says "ask there instead". It quotes neither URL whole. */
export function redirectRemedy(asked: string | URL, { status, headers }: Response): string {
  const from = new URL(asked)
  const to = URL.parse(headers.get('location') ?? '', from.href)
  if (!to || status === 302 || status === 303) return ''
  const isSlashAdded = to.pathname === `${from.pathname}/`
  // Behind a proxy a server often gets its own scheme or port wrong, so only the host is compared.
  if (to.hostname !== from.hostname || !(isSlashAdded || from.pathname === `${to.pathname}/`)) {
    return ' If the server has moved, write its new URL in the tenant file.'
  }
  const [ending] = PLAIN_STEP.exec(to.pathname) ?? []
  const example = ending ? `, as in "${ending}"` : ''
  return ` In the tenant file, write the URL ${isSlashAdded ? 'with' : 'without'} a trailing slash${example}.`
}
