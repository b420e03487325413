// The requests that the client and its sessions share.
import { intentSigner } from '../core/intent/keys.ts'
import { INTENT_HEADER, type IntentSigner, signIntent } from '../core/intent/sign.ts'
import { MAX_WAIT_SECONDS } from '../core/limits.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { Whoami } from '../core/wire/keys.ts'
import type { Principal } from './call.ts'
import { invalid } from './error.ts'
import { type RequestOptions, type Sending, Transport, type TransportOptions, unreadable } from './transport.ts'

export interface ApiOptions extends TransportOptions {
  /** Signs an intent for every call: a pair from `generateSigningKey`, or your key service's `{ kid, sign }`. */
  signingKey?: { kid?: string; private_key: string } | IntentSigner
}

/** A body of `POST /v1/actions`. */
export interface Submission {
  tool: string
  args: object
  session?: string
  agent?: string
  principal?: Principal
  [member: string]: unknown
}

export class Api extends Transport {
  readonly #signingKey: ApiOptions['signingKey']
  #signer: IntentSigner | undefined
  #identity: Whoami | undefined

  constructor(options: ApiOptions) {
    super(options)
    const key = options.signingKey
    if (key && !('sign' in key) && !/^[\w-]{43}$/.test(key.private_key)) {
      throw invalid('invalid_option', 'signingKey.private_key', 'must be 32 bytes in base64url')
    }
    this.#signingKey = key
  }

  async submit(body: Submission, idempotencyKey: string, sending: Sending): Promise<ActionView> {
    const headers: Record<string, string> = { 'idempotency-key': idempotencyKey }
    const key = this.#signingKey
    if (key) {
      this.#signer ??= 'sign' in key ? key : await intentSigner(key)
      this.#identity ??= await this.send<Whoami>('/v1/whoami', { signal: sending.signal })
      // A token or a JWT fixes what the body then leaves out.
      const me = this.#identity
      const { agent = me.agent ?? me.name, session = me.session, principal = me.principal } = body
      const call = { ...body, tenant: me.tenant_id, agent, session, principal }
      headers[INTENT_HEADER] = await signIntent(this.#signer, call)
    }
    return checked(await this.send('/v1/actions', { ...sending, body, headers }))
  }

  /** `rest` is what follows the action's id in the path. */
  async action(id: string, rest: string, sending?: Sending): Promise<ActionView> {
    return checked(await this.send(`/v1/actions/${encodeURIComponent(id)}${rest}`, sending))
  }

  /** The action once it is neither pending nor running, or as it stands after `ms`. */
  async settled(id: string, ms: number, { signal }: RequestOptions): Promise<ActionView> {
    const endsAt = Date.now() + ms
    for (;;) {
      const waitMs = Math.max(0, Math.min(endsAt - Date.now(), MAX_WAIT_SECONDS * 1000))
      const action = await this.action(id, `?wait=${waitMs / 1000}`, { signal, waitMs })
      const isOpen = action.status === 'pending_approval' || action.status === 'running'
      if (!isOpen || !(Date.now() < endsAt)) return action
    }
  }
}

function checked(action: ActionView): ActionView {
  if (!action.id || !action.status || !action.verdict) throw unreadable()
  return action
}
