// A session's life at the gateway, from its first call to its close.
import { nativeHashCanonical } from '../core/crypto/hash-native.ts'
import type { Api, Submission } from './api.ts'
import { principalOf } from './call.ts'
import type { EgretError } from './error.ts'
import type { SessionOptions } from './session-options.ts'

export class Opening {
  /** Undefined with a session token, which names its session itself. */
  readonly id: string | undefined
  readonly #api: Api
  readonly #options: SessionOptions
  #isOpen: boolean

  constructor(api: Api, options: SessionOptions) {
    const { id, request, task, grant, secrets } = options
    this.id = id ?? (api.hasSessionToken ? undefined : crypto.randomUUID())
    this.#api = api
    this.#options = options
    // With nothing to state, the first call opens the session, which saves a request.
    this.#isOpen = !(request || task || grant || secrets)
  }

  /** What places a call in the session. An opening that failed is tried again. */
  async opened(signal?: AbortSignal): Promise<Pick<Submission, 'session' | 'agent' | 'principal'>> {
    const { agent, principal } = this.#options
    if (!this.#isOpen) await this.open(this.#options.request, signal)
    return { session: this.id, agent, principal: principalOf(principal) }
  }

  /** Opening again adds `request` as a new turn and changes nothing else. Returns a session token. */
  async open(request?: string, signal?: AbortSignal): Promise<string> {
    const { agent, principal, task, grant, secrets } = this.#options
    const hash = grant && ('hash' in grant ? grant.hash : await nativeHashCanonical(grant.document))
    const body = {
      id: this.id,
      agent,
      principal: principalOf(principal),
      request: request?.toWellFormed(),
      task,
      grant: grant && { hash, ref: grant.ref, scope: grant.scope },
      secrets,
    }
    const { token } = await this.#api.send<{ token: string }>('/v1/sessions', { body, signal })
    this.#isOpen = true
    return token
  }

  async close(): Promise<void> {
    const id = this.id ?? (await this.#api.send<{ session: string }>('/v1/whoami')).session
    await this.#api.send(`/v1/sessions/${encodeURIComponent(id)}/close`, { body: {} }).catch((error: EgretError) => {
      if (error.code !== 'session_not_found') throw error
    })
  }
}
