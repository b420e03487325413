// Tenants choose the URLs that the gateway fetches, so every outbound request passes through here.
import { type Binding, NOT_GRANTED } from '../core/config/bindings.ts'
import { type EgressEnv, egressFault } from '../core/egress.ts'
import { EgretError } from '../core/errors.ts'
import type { ConnectionLimit } from './connections.ts'
import type { Deadline } from './deadline.ts'
import { redirectRemedy } from './redirect.ts'

export { type EgressEnv, egressFault }

const REDIRECTS: ReadonlySet<number> = new Set([301, 302, 303, 307, 308])

export interface BoundEnv {
  /** Set for an upstream that names a binding. `binding` is absent where the tenant has no grant for it. */
  bound?: { covers(url: string | URL): boolean; binding?: Binding }
}

export interface OutboundRequest extends RequestInit {
  /** Does not run while the request waits for a connection. Its signal is used unless another is given. */
  deadline?: Deadline
  /** Called as the request leaves. */
  onSend?(): void
}

/**
 * `fetch`, for a URL that passes the check, past Cloudflare's cache and with no redirect followed. Throws an
 * `EgretError`: `egress_refused` or `gateway_busy` before anything is sent, or `redirect_refused` after, with the
 * status as its `cause` and the answer's `headers`. None quotes the URL, which may hold a credential.
 */
export async function checkedFetch(
  env: EgressEnv & ConnectionLimit & BoundEnv,
  url: string | URL,
  { deadline, onSend, signal = deadline?.signal, ...init }: OutboundRequest = {},
): Promise<Response> {
  const bound = env.bound?.covers(url) ? env.bound : undefined
  if (bound && !bound.binding) throw new EgretError('unprocessable', 'egress_refused', `The binding ${NOT_GRANTED}.`)
  const fault = bound ? null : egressFault(url, env)
  if (fault !== null) throw new EgretError('unprocessable', 'egress_refused', `The URL ${fault}.`)
  const connections = env.connections?.all
  if (connections && !connections.tryAcquire()) {
    await (deadline?.queued((waiting) => connections.acquire(waiting), signal) ?? connections.acquire(signal))
  }
  let response: Response
  try {
    signal?.throwIfAborted()
    onSend?.()
    // The cache is shared by all of a zone's requests, and takes no account of whose key is in a header.
    response = await (bound?.binding ?? globalThis).fetch(url, {
      ...init,
      signal,
      redirect: 'manual',
      cache: 'no-store',
    })
  } finally {
    connections?.release()
  }
  if (!REDIRECTS.has(response.status)) return response
  await response.body?.cancel()
  const message = `The server answered with a redirect (${response.status}), and the gateway follows none.${redirectRemedy(url, response)}`
  throw Object.assign(new EgretError('unavailable', 'redirect_refused', message), {
    cause: response.status,
    headers: response.headers,
  })
}
