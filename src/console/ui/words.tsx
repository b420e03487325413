// The gateway's vocabularies as people read them.
import type { Status } from '../../core/evidence/record.ts'
import { isOnlyAdvised } from '../../core/evidence/ruling.ts'
import type { Effect, Origin, Verdict } from '../../core/policy/vocabulary.ts'
import { Badge, type Tone } from './parts.tsx'
import { Code, type Html } from './text.tsx'

type Words<Key extends string> = Record<Key, { text: string; tone: Tone }>

export const VERDICT_WORDS: Words<Verdict> = {
  ALLOW: { text: 'Allow', tone: 'good' },
  STEP_UP: { text: 'Step up', tone: 'warn' },
  MODIFY: { text: 'Modify', tone: 'info' },
  DEFER: { text: 'Defer', tone: 'wait' },
  DENY: { text: 'Deny', tone: 'bad' },
}

export const STATUS_WORDS: Words<Status> = {
  executed: { text: 'Ran', tone: 'good' },
  pending_approval: { text: 'Waiting for approval', tone: 'warn' },
  approved: { text: 'Approved, not yet run', tone: 'info' },
  authorized: { text: 'Authorised', tone: 'info' },
  running: { text: 'Running', tone: 'info' },
  denied: { text: 'Denied', tone: 'bad' },
  failed: { text: 'Failed', tone: 'bad' },
  unknown: { text: 'Outcome unknown', tone: 'warn' },
  needs_change: { text: 'Needs a change', tone: 'info' },
  deferred: { text: 'Deferred', tone: 'wait' },
  expired: { text: 'Expired', tone: 'plain' },
  cancelled: { text: 'Cancelled', tone: 'plain' },
  skipped: { text: 'Skipped', tone: 'plain' },
}

const ORIGIN_WORDS: Words<Origin> = {
  request: { text: 'Named by the user', tone: 'good' },
  perimeter: { text: 'Inside your perimeter', tone: 'good' },
  field: { text: 'First seen as a field of a record returned by', tone: 'info' },
  unseen: { text: 'Not seen before in this session', tone: 'warn' },
  prose: { text: 'First seen in the text returned by', tone: 'bad' },
}

/** What a call is counted as. One that a window let through whatever its verdict is counted apart. */
export type Counted = Verdict | 'ADVISORY'

export const COUNTED_WORDS: Words<Counted> = { ...VERDICT_WORDS, ADVISORY: { text: 'Advisory', tone: 'plain' } }

export function countedAs(ruling: { verdict: Verdict; effect: Effect }): Counted {
  return isOnlyAdvised(ruling) ? 'ADVISORY' : ruling.verdict
}

export function VerdictBadge({ verdict, effect }: { verdict: Verdict; effect: Effect }): Html {
  const { text, tone } = VERDICT_WORDS[verdict]
  return isOnlyAdvised({ verdict, effect }) ? (
    <Badge tone="plain">{text} (advisory)</Badge>
  ) : (
    <Badge tone={tone}>{text}</Badge>
  )
}

export function RanAnywayBadge(): Html {
  return <Badge tone="bad">Caller ran it anyway</Badge>
}

export function StatusMark({ status }: { status: Status }): Html {
  const { text, tone } = STATUS_WORDS[status]
  return <span class={`dot ${tone}`}>{text}</span>
}

interface OriginProps {
  origin: Origin
  /** The one whose result first held the address, where that is known. */
  tool?: string
  /** Whether `prose` is only assumed. It is for a single address that has no `tool`. */
  isAssumed?: boolean
}

export function OriginMark({ origin, tool, isAssumed = !tool }: OriginProps): Html {
  const { text, tone } = ORIGIN_WORDS[origin]
  if (origin === 'prose' && isAssumed)
    return <span class={`dot ${tone}`}>Origin unknown: too many addresses to track</span>
  const isFromTool = origin === 'field' || origin === 'prose'
  return (
    <span class={`dot ${tone}`}>
      <span>
        {text} {isFromTool && (tool ? <Code>{tool}</Code> : 'a tool')}
      </span>
    </span>
  )
}
