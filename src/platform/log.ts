import { EgretError } from '../core/errors.ts'

/** Named by OpenTelemetry's conventions. Never arguments, results, request text or anything a person typed. */
export type LogAttributes = Record<string, string | number | boolean | undefined>

export function log(level: 'info' | 'warn' | 'error', event: string, attributes: LogAttributes): void {
  console[level](JSON.stringify({ 'event.name': event, ...attributes }))
}

/** Logs an error's kind and place. Its message is left out, because libraries quote their input there. */
export function logError(event: string, error: unknown, attributes: LogAttributes = {}): void {
  const thrown = error instanceof Error ? error : undefined
  const trace = thrown?.stack?.slice(thrown.stack.indexOf(thrown.message) + thrown.message.length)
  log('error', event, {
    ...attributes,
    'error.type': error instanceof EgretError ? error.code : (thrown?.name ?? typeof error),
    'exception.stacktrace': trace?.trim(),
  })
}
