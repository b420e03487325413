export const SECOND = 1000
export const MINUTE: number = 60 * SECOND
export const HOUR: number = 60 * MINUTE
export const DAY: number = 24 * HOUR

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY }

/** A duration as tenant files write it: `500ms`, `30s`, `30m`, `12h`, `90d`. */
export const DURATION: RegExp = /^(\d{1,9})(ms|s|m|h|d)$/

/** Milliseconds, or NaN where the text is no duration. */
export function durationMs(text: string): number {
  const [, count, unit = ''] = DURATION.exec(text) ?? []
  return Number(count) * (UNITS[unit] ?? Number.NaN)
}

export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString()
}
