// OTLP over HTTP, with JSON (opentelemetry.io/docs/specs/otlp).
import type { Signal, Telemetry } from '../../core/config/telemetry.ts'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { describeEvent, type Severity } from '../../core/events.ts'
import type { ActionSummary } from '../../core/wire/action.ts'
import type { SpanNotice } from '../../gate/action/trace.ts'
import { type EndpointNotice, type EventNotice, OTLP } from '../../gate/notices.ts'
import { readBounded } from '../../platform/bounded-body.ts'
import type { Env } from '../../platform/env.ts'
import { log } from '../../platform/log.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { EndpointRefusal, headersOf, post, withPath } from '../endpoint.ts'
import { spansOf } from './spans.ts'
import { callAttributes, flattened, keyValues, unixNano } from './values.ts'

const SEVERITY_NUMBERS: Record<Severity, number> = { info: 9, warn: 13, error: 17 }
const BAD_DATA = 400
const MAX_ANSWER_BYTES = 64 * 1024

function logRecordOf({ id, type, timestamp, data, span }: EventNotice): object {
  const { severity, title } = describeEvent(type)
  const isOfCall = typeof data.verdict === 'string'
  const members = isOfCall ? callAttributes(data as ActionSummary) : flattened('egret.event', data)
  return {
    timeUnixNano: unixNano(Date.parse(timestamp)),
    observedTimeUnixNano: unixNano(Date.parse(timestamp)),
    severityNumber: SEVERITY_NUMBERS[severity],
    severityText: severity.toUpperCase(),
    eventName: `egret.${type}`,
    body: { stringValue: title },
    // Backends that predate `eventName` go by the attribute.
    attributes: keyValues({ 'event.name': `egret.${type}`, 'log.record.uid': id, ...members }),
    ...span,
  }
}

function requestOf({ id, slug }: LeasedTenant, signal: Signal, notices: readonly EndpointNotice[]): object {
  const resource = {
    attributes: keyValues({ 'service.name': 'egret', 'egret.tenant.id': id, 'egret.tenant.slug': slug }),
  }
  const scope = { name: 'egret' }
  return signal === 'traces'
    ? { resourceSpans: [{ resource, scopeSpans: [{ scope, spans: (notices as SpanNotice[]).flatMap(spansOf) }] }] }
    : { resourceLogs: [{ resource, scopeLogs: [{ scope, logRecords: (notices as EventNotice[]).map(logRecordOf) }] }] }
}

/** How many spans or records a successful answer says were not kept. */
async function rejectedIn(response: Response): Promise<number> {
  try {
    const { partialSuccess } = JSON.parse(fromUtf8((await readBounded(response, MAX_ANSWER_BYTES)) ?? new Uint8Array()))
    return Number(partialSuccess.rejectedSpans ?? partialSuccess.rejectedLogRecords ?? 0)
  } catch {
    return 0
  }
}

/**
 * Makes one attempt. What a collector rejects as bad data is not sent again, as the protocol asks. A 401 or a 404 is,
 * against its advice, because an admin can mend a secret or a URL and expects nothing to be lost meanwhile.
 */
export async function exportSignal(
  env: Env,
  tenant: LeasedTenant,
  { otlp, headers }: Telemetry,
  signal: Signal,
  notices: readonly EndpointNotice[],
): Promise<void> {
  const request = { headers: headersOf(tenant, headers), body: JSON.stringify(requestOf(tenant, signal, notices)) }
  const rejected = await post(env, withPath(otlp, `v1/${signal}`), request, rejectedIn).catch((error: unknown) => {
    if (error instanceof EndpointRefusal && error.status === BAD_DATA) return notices.length
    throw error
  })
  if (!rejected) return
  const attributes = { 'egret.tenant.id': tenant.id, 'egret.destination': OTLP[signal], 'egret.rejected': rejected }
  log('warn', 'egret.telemetry.rejected', attributes)
}
