// The `telemetry` section of a tenant file.
import * as z from 'zod'
import { baseUrl, endpointHeaders } from './endpoint.ts'

export const SIGNALS = ['traces', 'logs'] as const
export type Signal = (typeof SIGNALS)[number]

export const telemetrySchema = z.strictObject({
  otlp: baseUrl
    .refine((url) => !/\/v1\/(traces|logs)\/?$/.test(url), 'must be the base URL, without /v1/traces or /v1/logs')
    .describe("The base URL of a collector's OTLP/HTTP receiver. `/v1/traces` and `/v1/logs` are added to it."),
  headers: endpointHeaders,
  signals: z
    .array(z.enum(SIGNALS))
    .min(1)
    .default([...SIGNALS])
    .describe('`traces` is a span for each call, and `logs` a log record for each event.'),
})

export type Telemetry = z.output<typeof telemetrySchema>
