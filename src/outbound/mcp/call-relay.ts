import { SECOND } from '../../core/duration.ts'
import { isJsonObject } from '../../core/json/value.ts'
import { within } from '../../core/timeout.ts'
import type { CallChannel, CallEvent, InputAnswer, InputKind, RelayedMessage } from '../../gate/upstream.ts'

const MAX_EVENTS = 10_000
const FLUSH_MS = SECOND

interface Question {
  request: RelayedMessage
  resolve(answer: InputAnswer): void
}

export function inputKindOf({ method, params }: RelayedMessage): InputKind | undefined {
  if (method === 'elicitation/create') return isJsonObject(params) && params.mode === 'url' ? 'url' : 'form'
  if (method === 'sampling/createMessage') return params?.tools ? 'sampling-tools' : 'sampling'
  return method === 'roots/list' ? 'roots' : undefined
}

/**
 * Joins a running call to whichever request is waiting for it. A client answers an upstream's question in a
 * new request, so the call stays here, as one action, while requests come and go.
 */
export class CallRelay {
  readonly #action: string
  readonly #questions = new Map<string, Question>()
  #notify: CallChannel['notify']
  #early: Record<string, InputAnswer>
  #delivery: Promise<unknown> | undefined
  #events = 0
  #round = 0
  readonly #cancellation = Promise.withResolvers<true>()
  /** Resolves once a client has asked for the call to be cancelled. */
  readonly cancelled: Promise<true> = this.#cancellation.promise

  constructor(action: string, channel: CallChannel = {}) {
    this.#action = action
    this.#notify = channel.notify
    this.#early = channel.answers ?? {}
  }

  /** Takes a later request's answers. If it listens, it is told what is still unanswered. */
  attach({ notify, answers = {}, round = this.#round, cancel }: CallChannel): void {
    if (cancel) this.#cancellation.resolve(true)
    this.#notify = notify ?? this.#notify
    if (round === this.#round) this.#answer(answers)
    if (notify) this.#putQuestions()
  }

  tell(notification: RelayedMessage): void {
    if (this.#events++ < MAX_EVENTS) this.#send({ action: this.#action, notification })
  }

  /** Resolves once every request has its answer. */
  async ask(requests: Record<string, RelayedMessage>): Promise<[string, InputAnswer][]> {
    if (this.#questions.size === 0) this.#round++
    const answers = Object.entries(requests).map(
      ([key, request]) =>
        new Promise<[string, InputAnswer]>((resolve) => {
          this.#questions.set(key, { request, resolve: (answer) => resolve([key, answer]) })
        }),
    )
    this.#answer(this.#early)
    this.#early = {}
    this.#putQuestions()
    return Promise.all(answers)
  }

  /** Lets the last event reach the client before the result does. */
  async flush(): Promise<void> {
    if (this.#delivery) await within(FLUSH_MS, this.#delivery)
  }

  #answer(answers: Record<string, InputAnswer>): void {
    for (const [key, answer] of Object.entries(answers)) {
      this.#questions.get(key)?.resolve(answer)
      this.#questions.delete(key)
    }
  }

  #putQuestions(): void {
    if (this.#questions.size === 0) return
    const requests = Object.fromEntries(Array.from(this.#questions, ([key, { request }]) => [key, request]))
    this.#send({ action: this.#action, round: this.#round, requests })
  }

  #send(event: CallEvent): void {
    const notify = this.#notify
    // The request that was listening may have ended, and the call goes on without it.
    if (notify) this.#delivery = (async () => notify(event))().catch(() => undefined)
  }
}
