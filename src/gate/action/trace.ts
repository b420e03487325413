// A call's place in a trace. Ids are derived from the action's, so a span that is sent twice is the same span.
import { hashText } from '../../core/crypto/hash.ts'
import { isoTime } from '../../core/duration.ts'
import type { Door, Mode, Refusal } from '../../core/evidence/record.ts'
import type { ActionSummary } from '../../core/wire/action.ts'
import type { EndpointNotice } from '../notices.ts'
import type { Tenant } from '../tenant.ts'
import type { CallChannel } from '../upstream.ts'
import type { Action } from './action.ts'
import { summaryOf } from './view.ts'

/** The call as a whole, and the three steps inside it. */
export type SpanPart = 'call' | 'decision' | 'approval' | 'upstream'

/** An ended call, as far as its spans need it. Times are in epoch milliseconds. */
export interface SpanNotice extends EndpointNotice {
  action: ActionSummary & { door: Door; mode: Mode; refusal?: Refusal }
  traceId: string
  parentId?: string
  held?: { at: number; approvedAt?: number }
  releasedAt?: number
}

export function isTraced({ config }: Pick<Tenant, 'config'>): boolean {
  return config.telemetry?.signals.includes('traces') ?? false
}

/** Leaves out the fields that a later version may add, which can hold any text. */
export function keptTraceparent(tenant: Tenant, channel: CallChannel | undefined): string | undefined {
  return isTraced(tenant) ? channel?.trace?.traceparent.split('-', 4).join('-') : undefined
}

export function spanId(action: string, part: SpanPart): string {
  return hashText(`${part}|${action}`).slice(-16)
}

/** A call that came with no trace context starts a trace of its own. */
function contextOf({ id, traceparent }: Action): { traceId: string; parentId?: string; flags: string } {
  const [, traceId = hashText(`trace|${id}`).slice(-32), parentId, flags = '01'] = traceparent?.split('-') ?? []
  return { traceId, parentId, flags }
}

export function callSpan(action: Action): { traceId: string; spanId: string } {
  return { traceId: contextOf(action).traceId, spanId: spanId(action.id, 'call') }
}

/** Makes the upstream's own spans children of the gateway's span for the request. */
export function tracedChannel(action: Action, channel: CallChannel | undefined): CallChannel {
  const { traceId, flags } = contextOf(action)
  const traceparent = `00-${traceId}-${spanId(action.id, 'upstream')}-${flags}`
  return { ...channel, trace: { ...channel?.trace, traceparent } }
}

export function spanNotice(action: Action, agent: string, endedAt: number): SpanNotice {
  const { door, mode, phase, hold, releasedAt } = action
  const { traceId, parentId } = contextOf(action)
  return {
    timestamp: isoTime(endedAt),
    batch: true,
    action: { ...summaryOf(action, agent), door, mode, refusal: phase.name === 'ended' ? phase.refusal : undefined },
    traceId,
    parentId,
    held: hold && { at: hold.expiresAt - hold.terms.expiresMs, approvedAt: hold.approvedAt },
    releasedAt,
  }
}
