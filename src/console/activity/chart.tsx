// Verdicts over time, as stacked bars. Lengths across are percentages, so it fits any width and no text is stretched.
import { useContext } from 'hono/jsx'
import { DAY, HOUR } from '../../core/duration.ts'
import type { VerdictCount } from '../../platform/sql-activity.ts'
import { clock, day, number, several, span } from '../ui/format.ts'
import type { Html } from '../ui/text.tsx'
import { COUNTED_WORDS, countedAs } from '../ui/words.tsx'
import { Zone } from '../ui/zone.ts'
import type { Period } from './period.ts'

const TOP = 8
const BASELINE = 148
/** So that one denial among thousands of calls can still be seen. */
const LEAST_HEIGHT = 2

/** The least round number that is no less than `count`, and whose half is whole. */
function ceilingOf(count: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 1)))
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= count) ?? 10)
}

export function total(counts: readonly VerdictCount[]): number {
  return counts.reduce((sum, { count }) => sum + count, 0)
}

function Bar({
  counts,
  at,
  x,
  width,
  most,
}: { counts: VerdictCount[] } & Record<'at' | 'x' | 'width' | 'most', number>): Html {
  const zone = useContext(Zone)
  const stacked = Object.entries(COUNTED_WORDS)
    .map(([counted, words]) => ({ ...words, count: total(counts.filter((one) => countedAs(one) === counted)) }))
    .filter(({ count }) => count > 0)
  const parts = stacked.map(({ text, count }) => `${number(count)} ${text.toLowerCase()}`)
  let y = BASELINE
  return (
    <g>
      <title>{`From ${day(at, zone)}, ${clock(at, zone).slice(0, 5)}: ${parts.join(', ')}`}</title>
      {stacked.map(({ tone, count }) => {
        const height = Math.max(LEAST_HEIGHT, Math.round((count / most) * (BASELINE - TOP)))
        y -= height
        const across = { x: `${(x + width * 0.12).toFixed(2)}%`, width: `${(width * 0.76).toFixed(2)}%` }
        return <rect class={tone} y={y} height={height} {...across} />
      })}
    </g>
  )
}

export function Chart({ counts, period }: { counts: VerdictCount[]; period: Period }): Html {
  const { since, origin, midnight, barMs, bars, tickMs } = period
  const zone = useContext(Zone)
  // Bars are equally long, so after the clocks change they begin an hour off midnight.
  const tick = (at: number): string =>
    (at - midnight) % DAY === 0 ? day(at + 2 * HOUR, zone) : clock(at, zone).slice(0, 5)
  const byBucket = Map.groupBy(counts, ({ bucket }) => bucket)
  const most = ceilingOf(Math.max(0, ...Array.from(byBucket.values(), total)))
  const width = 100 / bars
  const slots = Array.from({ length: bars }, (_, index) => ({ at: origin + index * barMs, x: index * width }))
  const summary = `${several(total(counts), 'call')} by verdict, in bars of ${span(barMs)}`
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
            {byBucket.has(at) && (
              <Bar counts={byBucket.get(at) ?? []} at={Math.max(at, since)} x={x} width={width} most={most} />
            )}
            {(at - midnight) % tickMs === 0 && (
              <text x={`${x.toFixed(2)}%`} y={BASELINE + 19} text-anchor="middle">
                {tick(at)}
              </text>
            )}
          </>
        ))}
      </svg>
    </div>
  )
}
