// A session's counterpart at its tenant's remote authority: its opening, its numbering and its chain head.
import { authorityUrl } from '../../core/config/authority.ts'
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import type { DecisionEntry } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { Grant, Task } from '../../core/reduce/task-grant.ts'
import { sessionLocator } from '../locator.ts'
import type { Session } from '../session/session.ts'
import type { Tenant } from '../tenant.ts'
import {
  type Question,
  type RemoteCall,
  type Ruling,
  type StatedDetails,
  UNKNOWN_TO_AUTHORITY,
  type Urgency,
} from './port.ts'

/** Stored, version 1. */
interface Link {
  v: 1
  /** The session's name there. */
  id: string
  nextSeq: number
  head: string
  /** Stands for the authority and the request that it was last opened with. */
  opened: string
}

type DecisionDetail = Omit<StatedDetails, 'prior' | 'instructions_hash'> &
  Pick<RemoteCall, 'resource' | 'server' | 'provider'> & { args_hash: Digest; kept?: JsonObject }

const LINK = 'authority'
/** A name counts the gateways that its calls have passed, so authorities that name each other end in a refusal. */
const PASSED = /^egret-(\d)-[0-9a-f]{24}$/
const MAX_GATEWAYS = 3

export class RemoteSession {
  readonly #session: Session
  /** Calls that arrive together wait for one opening. */
  readonly #openings = new Map<Urgency, Promise<void>>()

  constructor(session: Session) {
    this.#session = session
  }

  /** Undefined until the authority has heard of the session. */
  get id(): string | undefined {
    return this.#link?.id
  }

  /** A call as its decision recorded it. Undefined once that record's detail is erased. */
  recordedCall(position: number): (Omit<RemoteCall, 'kept'> & Partial<Pick<RemoteCall, 'kept'>>) | undefined {
    const [record] = this.#session.journal.records(position, position + 1)
    if (!record?.detail) return undefined
    const { inputs, instructions_hash, prior_answer }: DecisionEntry = JSON.parse(record.body)
    const detail = record.detail as unknown as DecisionDetail
    const { args_hash: argsHash, kept, resource, server, provider, approver, shown_text_hash } = detail
    const { inference_model, inference_prompt_hash, inference_slice } = detail
    const statedDetails: StatedDetails = {
      ...(prior_answer && { prior: prior_answer.decision, approver, shown_text_hash }),
      ...(inputs.inferred && { inference_model, inference_prompt_hash, inference_slice }),
      instructions_hash,
    }
    return { tool: inputs.tool, server, provider, kept, argsHash, resource, facts: inputs, statedDetails }
  }

  async ask(tenant: Tenant, asked: Pick<Question, 'id' | 'call' | 'answer'>, urgency: Urgency): Promise<Ruling> {
    try {
      return await this.#ask(tenant, asked, urgency)
    } catch (error) {
      if (!(error instanceof EgretError && error.code === UNKNOWN_TO_AUTHORITY && this.#link)) throw error
      // An API key of another environment has never seen this session.
      this.#save({ ...this.#link, opened: '' })
      return this.#ask(tenant, asked, urgency)
    }
  }

  async #ask(tenant: Tenant, asked: Pick<Question, 'id' | 'call' | 'answer'>, urgency: Urgency): Promise<Ruling> {
    const { ports, journal } = this.#session
    if (this.#link?.opened !== this.#mark(tenant)) {
      const opening =
        this.#openings.get(urgency) ?? this.#open(tenant, urgency).finally(() => this.#openings.delete(urgency))
      this.#openings.set(urgency, opening)
      await opening
    }
    const link = this.#link as Link
    // Stored before it is sent, so that no restart uses a number twice.
    this.#save({ ...link, nextSeq: link.nextSeq + 1 })
    const question = { ...asked, session: link.id, seq: link.nextSeq, prev: link.head, at: journal.now() }
    const ruling = await ports.authority.ask(tenant, question, urgency)
    if (this.#link?.opened === link.opened) this.#save({ ...this.#link, head: ruling.head })
    return ruling
  }

  async #open(tenant: Tenant, urgency: Urgency): Promise<void> {
    const { ports, journal, context, opened } = this.#session
    const { id: ownId = '', principal, requestHash } = opened.personal ?? {}
    const hop = Number(PASSED.exec(ownId)?.[1] ?? 0) + 1
    if (hop > MAX_GATEWAYS) {
      const message = `The call has already passed ${MAX_GATEWAYS} gateways: their authorities may form a loop.`
      throw new EgretError('unprocessable', 'authority_loop', message)
    }
    // The caller's own id for the session may name a person, so the authority gets the locator.
    const nameOf = (locator: string): string => `egret-${hop}-${locator}`
    const { task, grant } = (journal.records(0, 1)[0]?.detail ?? {}) as { task?: Task; grant?: Grant }
    const parent = task?.parent_session_external_id
    const opening = {
      session: this.#link?.id ?? nameOf(opened.chain),
      agent: opened.agent,
      principal,
      request: requestHash === undefined ? undefined : { hash: requestHash, tokens: context.requestTokens },
      task: task && parent ? { ...task, parent_session_external_id: nameOf(sessionLocator(tenant, parent)) } : task,
      grant,
      at: journal.now(),
    }
    const mark = this.#mark(tenant)
    const head = await ports.authority.open(tenant, opening, urgency)
    this.#save({ v: 1, id: opening.session, nextSeq: this.#link?.nextSeq ?? 0, head, opened: mark })
  }

  /** Keyed, because it outlives an erasure and must not confirm a guess at the request. */
  #mark({ config: { authority }, mac }: Tenant): string {
    const opening = { url: authority && authorityUrl(authority), request: this.#session.opened.personal?.requestHash }
    return mac(`authority|${hashCanonical(opening)}`).slice(0, 16)
  }

  get #link(): Link | undefined {
    return this.#session.ports.store.getState<Link>(LINK)
  }

  #save(link: Link): void {
    const { store } = this.#session.ports
    store.transaction(() => store.putState(LINK, link))
  }
}
