// Runs the detectors over one text or number.
import { findEmails, findPhones } from './contacts.ts'
import type { Detector, SensitiveKind, Span } from './kinds.ts'
import { findCards, findIbans } from './money.ts'
import { findNationalIds } from './national-ids.ts'
import { findSecrets } from './secrets.ts'

const DETECTORS: Record<SensitiveKind, Detector> = {
  secret: findSecrets,
  card: findCards,
  iban: findIbans,
  national_id: findNationalIds,
  email: findEmails,
  phone: findPhones,
}

export interface KindSpan extends Span {
  kind: SensitiveKind
}

/** JSON written inside a text hides where words begin. Blanking its escapes keeps every position. */
function withoutEscapes(text: string): string {
  if (!text.includes('\\')) return text
  return text.replace(/\\[nrt"\\]/g, (pair) => (pair === '\\"' ? ' "' : pair === '\\\\' ? pair : ' \n'))
}

/** In order of appearance. Spans that overlap become one, of the kind that starts first. */
export function scan(text: string, name: string, kinds: readonly SensitiveKind[]): KindSpan[] {
  if (text.length < 4) return []
  const plain = withoutEscapes(text)
  const found: KindSpan[] = []
  for (const kind of kinds) {
    for (const span of DETECTORS[kind](plain, name)) {
      // The backslash of a closing quote belongs to the JSON around the value.
      const end = text[span.end - 1] === '\\' && text[span.end] === '"' ? span.end - 1 : span.end
      found.push({ ...span, end, kind })
    }
  }
  found.sort((a, b) => a.start - b.start || b.end - a.end)
  const spans: KindSpan[] = []
  for (const span of found) {
    const last = spans.at(-1)
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end)
    else spans.push(span)
  }
  return spans
}
