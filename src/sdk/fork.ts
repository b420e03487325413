// Asks the agent's own model, once a turn, what its calls do.
import { stripMeasured } from '../core/reduce/claims.ts'
import { buildIntentQuestion, intentSignals, parseIntentAnswer } from '../core/reduce/inference.ts'
import { Timeout } from '../core/timeout.ts'
import type { Call } from './call.ts'
import { EgretError } from './error.ts'
import type { Signals } from './signals.ts'

export interface IntentFork {
  model: string
  /** A label for how much the model saw, such as `last_turn`. */
  slice: string
  /** Puts the prompt to a copy of the conversation. Null skips the turn. */
  ask(question: { prompt: string; signal: AbortSignal }): Promise<string | null> | string | null
  /** 2,000 unless given. */
  timeoutMs?: number
}

/** The signals of each call, with the model's claims about what the caller has not stated. */
export async function withClaims(fork: IntentFork, calls: Call[], outer?: AbortSignal): Promise<Signals[]> {
  const idsDiffer = new Set(calls.map(({ id }) => id)).size === calls.length
  const { prompt, refs } = buildIntentQuestion(idsDiffer ? calls : calls.map(({ tool }) => ({ tool })))
  const late = (): Error => new EgretError('unavailable', 'intent_timeout', 'The model did not describe its calls.')
  const answer = await new Timeout(fork.timeoutMs ?? 2000, late).run((signal) => fork.ask({ prompt, signal }), outer)
  const claims = new Map(parseIntentAnswer(answer, refs).map((claim) => [claim.ref, claim]))
  return calls.map(({ signals = {} }, at) => {
    const claim = signals.inferred ? undefined : claims.get(refs[at] ?? '')
    return { ...signals, ...(claim && stripMeasured(intentSignals(claim, fork), signals)) } as Signals
  })
}
