// The page of the events that webhooks and a collector are sent.
import { describeEvent, EVENT_NAMES } from '../../src/core/events.ts'
import { code, page, sentence, table } from './markdown.ts'

export const EVENTS_PAGE = 'events.md'

export function eventsPage(): string {
  const rows = EVENT_NAMES.map((name) => {
    const { title, severity } = describeEvent(name)
    return [code(name), sentence(title), severity]
  })
  return page('Events', 'the events in `src/core/events.ts`', [
    '[Webhooks](calls.md#webhooks) and [a collector](../guides/opentelemetry.md) are sent these.',
    table(['Event', 'Meaning', 'Severity'], rows),
  ])
}
