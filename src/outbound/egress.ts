// Tenants choose the URLs that the gateway fetches, so every outbound request passes through here.
import { type EgressEnv, egressFault } from '../core/egress.ts'
import { EgretError } from '../core/errors.ts'

export { type EgressEnv, egressFault }

const REDIRECTS: ReadonlySet<number> = new Set([301, 302, 303, 307, 308])

/**
 * `fetch`, for a URL that passes the check and with no redirect followed. Throws an `EgretError`: `egress_refused`
 * before anything is sent, or `redirect_refused` after, with the status as its `cause`. Neither quotes the URL,
 * which may hold a credential.
 */
export async function checkedFetch(env: EgressEnv, url: string | URL, init: RequestInit = {}): Promise<Response> {
  const fault = egressFault(url, env)
  if (fault !== null) throw new EgretError('unprocessable', 'egress_refused', `The URL ${fault}.`)
  const response = await fetch(url, { ...init, redirect: 'manual' })
  if (!REDIRECTS.has(response.status)) return response
  await response.body?.cancel()
  const message = `The server answered with a redirect (${response.status}), and the gateway follows none.`
  throw Object.assign(new EgretError('unavailable', 'redirect_refused', message), { cause: response.status })
}
