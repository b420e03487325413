import { EgretError } from '../core/errors.ts'

/** Named by OpenTelemetry's conventions. Never arguments, results, request text or anything a person typed. */
export type LogAttributes = Record<string, string | number | boolean | undefined>

const MAX_SLUGS = 10_000
const slugs = new Map<unknown, string>()

/** From now on, this isolate's lines about the tenant also give its slug. */
export function noteSlug(tenantId: string, slug: string): void {
  if (slugs.size >= MAX_SLUGS && !slugs.has(tenantId)) slugs.delete(slugs.keys().next().value)
  slugs.set(tenantId, slug)
}

export function log(level: 'info' | 'warn' | 'error', event: string, attributes: LogAttributes): void {
  const slug = slugs.get(attributes['egret.tenant.id'])
  console[level](JSON.stringify({ 'event.name': event, ...attributes, 'egret.tenant.slug': slug }))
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
