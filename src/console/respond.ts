import type { Html } from './ui/text.tsx'

interface Sending {
  status?: number
  headers?: Record<string, string>
  script?: true
  /** Whether its script may ask the gateway for the page again. */
  refreshes?: true
  /** Its form ends at another site, which may redirect again, and may have opened this page as a pop-up. */
  leadsAway?: true
}

/** With no `connect-src`, the verifier's script can send nothing anywhere. */
const POLICY =
  "default-src 'none'; style-src 'self'; img-src 'self'; font-src data:; base-uri 'none'; frame-ancestors 'none'"

export function htmlResponse(
  document: Html,
  { status, headers, script, refreshes, leadsAway }: Sending = {},
): Response {
  return new Response(`<!doctype html>${document}`, {
    status,
    headers: {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': [
        POLICY,
        !leadsAway && "form-action 'self'",
        script && "script-src 'self'",
        refreshes && "connect-src 'self'",
      ]
        .filter(Boolean)
        .join('; '),
      'cache-control': 'no-store',
      'cross-origin-opener-policy': leadsAway ? 'unsafe-none' : 'same-origin',
      // With `no-referrer`, a browser would send `Origin: null` with each form.
      'referrer-policy': 'same-origin',
      'x-content-type-options': 'nosniff',
      'x-frame-options': 'DENY',
      'x-robots-tag': 'noindex',
      ...headers,
    },
  })
}

export function redirect(location: string, cookie?: string): Response {
  const headers = { location, 'cache-control': 'no-store', ...(cookie && { 'set-cookie': cookie }) }
  return new Response(null, { status: 303, headers })
}
