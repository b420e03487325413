// Verdicts over time, as stacked bars. Lengths across are percentages, so it fits any width and no text is stretched.
import { DAY, HOUR, MINUTE } from '../../core/duration.ts'
import { VERDICTS } from '../../core/policy/vocabulary.ts'
import type { VerdictCount } from '../../platform/sql-activity.ts'
import { clock, day, number, several, span } from '../ui/format.ts'
import type { Html } from '../ui/text.tsx'
import { VERDICT_WORDS } from '../ui/words.tsx'

export interface Period {
  name: string
  bucketMs: number
  buckets: number
  /** Times that are a multiple of this are written under the chart. */
  tickMs: number
}

export const PERIODS = {
  '1h': { name: '1 hour', bucketMs: MINUTE, buckets: 60, tickMs: 15 * MINUTE },
  '24h': { name: '24 hours', bucketMs: 30 * MINUTE, buckets: 48, tickMs: 6 * HOUR },
  '7d': { name: '7 days', bucketMs: 3 * HOUR, buckets: 56, tickMs: 2 * DAY },
  '30d': { name: '30 days', bucketMs: DAY, buckets: 30, tickMs: 7 * DAY },
  '90d': { name: '90 days', bucketMs: 2 * DAY, buckets: 45, tickMs: 20 * DAY },
} as const satisfies Record<string, Period>

const TOP = 8
const BASELINE = 148
/** So that one denial among thousands of calls can still be seen. */
const LEAST_HEIGHT = 2

export function startOf({ bucketMs, buckets }: Period, now: number): number {
  return (Math.floor(now / bucketMs) + 1 - buckets) * bucketMs
}

/** The least round number that is no less than `count`, and whose half is whole. */
function ceilingOf(count: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 1)))
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= count) ?? 10)
}

export function total(counts: readonly VerdictCount[]): number {
  return counts.reduce((sum, { count }) => sum + count, 0)
}

function Bar({ counts, x, width, most }: { counts: VerdictCount[]; x: number; width: number; most: number }): Html {
  const stacked = VERDICTS.flatMap((verdict) => counts.filter((one) => one.verdict === verdict))
  const at = stacked[0]?.bucket ?? 0
  const parts = stacked.map(({ verdict, count }) => `${number(count)} ${VERDICT_WORDS[verdict].text.toLowerCase()}`)
  let y = BASELINE
  return (
    <g>
      <title>{`From ${day(at)}, ${clock(at).slice(0, 5)}: ${parts.join(', ')}`}</title>
      {stacked.map(({ verdict, count }) => {
        const height = Math.max(LEAST_HEIGHT, Math.round((count / most) * (BASELINE - TOP)))
        y -= height
        const across = { x: `${(x + width * 0.12).toFixed(2)}%`, width: `${(width * 0.76).toFixed(2)}%` }
        return <rect class={VERDICT_WORDS[verdict].tone} y={y} height={height} {...across} />
      })}
    </g>
  )
}

export function Chart({ counts, period, start }: { counts: VerdictCount[]; period: Period; start: number }): Html {
  const { bucketMs, buckets, tickMs } = period
  const byBucket = Map.groupBy(counts, ({ bucket }) => bucket)
  const most = ceilingOf(Math.max(0, ...Array.from(byBucket.values(), total)))
  const width = 100 / buckets
  const slots = Array.from({ length: buckets }, (_, index) => ({ at: start + index * bucketMs, x: index * width }))
  const summary = `${several(total(counts), 'call')} by verdict, in bars of ${span(bucketMs)}`
  return (
    <div class="chart">
      <svg role="img" aria-label={summary} width="100%" height={BASELINE + 24}>
        {[0, 0.5, 1].map((share) => {
          const y = BASELINE - share * (BASELINE - TOP)
          return (
            <>
              <line x1="0" x2="100%" y1={y} y2={y} />
              <text x="-8" y={y + 4} text-anchor="end">
                {(most * share).toLocaleString('en-US', { notation: 'compact' })}
              </text>
            </>
          )
        })}
        {slots.map(({ at, x }) => (
          <>
            {byBucket.has(at) && <Bar counts={byBucket.get(at) ?? []} x={x} width={width} most={most} />}
            {at % tickMs === 0 && (
              <text x={`${x.toFixed(2)}%`} y={BASELINE + 19} text-anchor="middle">
                {at % DAY === 0 ? day(at) : clock(at).slice(0, 5)}
              </text>
            )}
          </>
        ))}
      </svg>
    </div>
  )
}
