// W3C trace context. Unless the tenant exports spans, the caller's context goes on unchanged.
import type { JsonObject } from '../core/json/value.ts'
import type { CallChannel } from '../gate/upstream.ts'

/** Version `ff` and ids of zeros are invalid, and only a later version may add fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(-[!-~]{0,200})?$/
const TRACESTATE = /^[\x20-\x7e]{1,512}$/

/** The one thing of the caller's that goes upstream. MCP carries it in `_meta`, which comes before the headers. */
export function traceOf({ headers }: Request, meta?: JsonObject): CallChannel['trace'] {
  const traceparent = meta?.traceparent ?? headers.get('traceparent')
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined
  const tracestate = meta?.traceparent ? meta.tracestate : headers.get('tracestate')
  return typeof tracestate === 'string' && TRACESTATE.test(tracestate) ? { traceparent, tracestate } : { traceparent }
}
