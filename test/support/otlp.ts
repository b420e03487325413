// A collector that reads requests with the code that OpenTelemetry generates from the protocol's .proto files.
import { createRequire } from 'node:module'
import { isDeepStrictEqual } from 'node:util'
import type { Received } from './http-server.ts'

const root = createRequire(import.meta.url)('@opentelemetry/otlp-transformer/build/src/generated/root.js')
const { trace, logs } = root.opentelemetry.proto.collector
const REQUESTS: Record<string, any> = {
  '/v1/traces': trace.v1.ExportTraceServiceRequest,
  '/v1/logs': logs.v1.ExportLogsServiceRequest,
}
const ID_DIGITS: Record<string, number> = { traceId: 32, spanId: 16, parentSpanId: 16 }

/** Whether the body comes back unchanged from protobuf, which drops an unknown field and rewrites a mistyped one. */
export function fitsSchema({ path, body }: Pick<Received, 'path' | 'body'>): boolean {
  // OTLP writes ids in hex, where protobuf's own JSON has base64.
  const sent = JSON.parse(body, (key, value) => {
    if (!(key in ID_DIGITS)) return value
    return new RegExp(`^[0-9a-f]{${ID_DIGITS[key]}}$`).test(value) ? Buffer.from(value, 'hex').toString('base64') : null
  })
  const type = REQUESTS[path]
  const message = type.fromObject(sent)
  const decoded = type.toObject(type.decode(type.encode(message).finish()), { longs: String, bytes: String })
  return type.verify(message) === null && isDeepStrictEqual(decoded, sent)
}

const withAttributes = (item: any) => ({
  ...item,
  attributes: Object.fromEntries(item.attributes.map(({ key, value }: any) => [key, Object.values(value)[0]])),
})

export function exported(received: Received[]) {
  const bodies = received.map(({ body }) => JSON.parse(body))
  return {
    spans: bodies.flatMap((body) => body.resourceSpans?.[0].scopeSpans[0].spans ?? []).map(withAttributes),
    records: bodies.flatMap((body) => body.resourceLogs?.[0].scopeLogs[0].logRecords ?? []).map(withAttributes),
  }
}
