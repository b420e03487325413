// The gate's authority port, over Heron's wire.
import type * as z from 'zod'
import { authorityKeysUrl } from '../../core/config/authority.ts'
import { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { VERDICTS } from '../../core/policy/vocabulary.ts'
import { type ActionAnswer, actionAnswerSchema, openAnswerSchema } from '../../core/wire/heron.ts'
import type { Authority, Question, RemoteOpening, Ruling, Urgency } from '../../gate/authority/port.ts'
import type { Env } from '../../platform/env.ts'
import { log } from '../../platform/log.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { actionRequest, catalogueRequest, openRequest } from './bodies.ts'
import { checkReceipt } from './receipts.ts'
import { checkBreakerCooled, type Endpoint, endpointOf, send } from './transport.ts'

const MAX_REASON_CHARS = 1000
const MAX_ADVICE_CHARS = 4000

/** What this isolate last published for each tenant. A new isolate publishes again, which the authority ignores. */
const published = new BoundedMap<string>(10_000)

/** One for each session. */
export class HeronAuthority implements Authority<LeasedTenant> {
  readonly #env: Env
  readonly #publishing = new Map<string, Promise<unknown>>()

  constructor(env: Env) {
    this.#env = env
  }

  async open(tenant: LeasedTenant, opening: RemoteOpening, urgency: Urgency): Promise<string> {
    const endpoint = await this.#endpoint(tenant, urgency)
    return read(openAnswerSchema, await send(endpoint, openRequest(tenant.reducer.tokenise, opening))).head_hash
  }

  async ask(tenant: LeasedTenant, question: Question, urgency: Urgency): Promise<Ruling> {
    const endpoint = await this.#endpoint(tenant, urgency)
    await this.#publish(endpoint)
    const request = actionRequest(tenant.reducer.tokenise, question)
    const answer = read(actionAnswerSchema, await send(endpoint, request))
    const keysUrl = authorityKeysUrl(endpoint.config)
    if (keysUrl !== undefined && urgency === 'deciding') await checkReceipt(endpoint, keysUrl, request.body, answer)
    return rulingOf(answer)
  }

  async #endpoint(tenant: LeasedTenant, urgency: Urgency): Promise<Endpoint> {
    const endpoint = endpointOf(this.#env, tenant, urgency)
    if (urgency === 'reporting') await checkBreakerCooled(endpoint)
    return endpoint
  }

  /** Comes before the call, since the authority classifies by it. */
  async #publish(endpoint: Endpoint): Promise<void> {
    const { id, catalogue, signer, documentHashes } = endpoint.tenant
    // Another API key may belong to another environment, which has no catalogue yet.
    const state = [endpoint.config.heron, endpoint.config.api_key.secret, documentHashes.secrets, catalogue.hash].join(
      ' ',
    )
    if (published.get(id) === state) return
    const name = `${endpoint.urgency} ${state}`
    const publish = async (): Promise<void> => {
      warnOfSignature(endpoint, await send(endpoint, await catalogueRequest(signer, catalogue)))
      published.set(id, state)
    }
    const work = this.#publishing.get(name) ?? publish().finally(() => this.#publishing.delete(name))
    this.#publishing.set(name, work)
    await work
  }
}

/** The authority keeps what it cannot verify, so only the log can say that the tenant's key is not registered. */
export function warnOfSignature({ tenant }: Endpoint, answer: unknown): void {
  if (!isJsonObject(answer) || answer.signature_valid !== false) return
  log('warn', 'egret.authority.signature_unverified', { 'egret.tenant.id': tenant.id, 'egret.kid': tenant.signer.kid })
}

function read<Schema extends z.ZodType>(schema: Schema, answer: unknown): z.output<Schema> {
  const parsed = schema.safeParse(answer)
  if (parsed.success) return parsed.data
  throw new EgretError(
    'unprocessable',
    'authority_malformed',
    "The remote authority's answer does not fit Heron's wire.",
  )
}

/** A verdict that this release does not know refuses, whatever its effect. */
function rulingOf({ action_id, decision, chain }: ActionAnswer): Ruling {
  const verdict = VERDICTS.find((known) => known === decision.verdict)
  const reason = decision.reason ?? decision.transform?.note
  const bounded = (advice: JsonObject | null | undefined): JsonObject | undefined =>
    advice && JSON.stringify(advice).length <= MAX_ADVICE_CHARS ? advice : undefined
  return {
    action: action_id,
    decision: decision.decision_id,
    verdict: verdict ?? 'DENY',
    effect: verdict && decision.effect === 'advisory' ? 'advisory' : 'enforced',
    head: chain.record_hash,
    reason: typeof reason === 'string' ? reason.slice(0, MAX_REASON_CHARS).toWellFormed() : undefined,
    transform: bounded(decision.transform),
    pending: bounded(decision.pending),
  }
}
