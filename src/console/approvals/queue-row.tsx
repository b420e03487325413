// One held call in the queue.
import { MINUTE } from '../../core/duration.ts'
import { money } from '../../core/money.ts'
import type { ApprovalView } from '../../core/wire/action.ts'
import type { HeldSummary } from '../../gate/calls/held-summary.ts'
import { number, span } from '../ui/format.ts'
import { Icon } from '../ui/icons.tsx'
import { Badge, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { OriginMark } from '../ui/words.tsx'
import { CallSummary } from './call-summary.tsx'
import { stillNeeded } from './votes.tsx'

const MAX_TARGET_CHARS = 80
const SOON_MS = 5 * MINUTE

const PARTS: Record<NonNullable<ApprovalView['you']>, [Tone, string]> = {
  needed: ['info', 'Waits for you'],
  approved: ['good', 'You have approved'],
  own_call: ['plain', 'Your own call'],
  not_needed: ['plain', 'Waits for others'],
}

function Target({ call: { target, otherTargets } }: { call: HeldSummary }): Html | null {
  if (!target) return null
  const { value, origin, first_seen_in } = target
  return (
    <p class="row">
      <strong>
        <Code>{value.length > MAX_TARGET_CHARS ? `${value.slice(0, MAX_TARGET_CHARS).toWellFormed()}…` : value}</Code>
      </strong>
      <OriginMark origin={origin} tool={first_seen_in} />
      {otherTargets > 0 && <span class="muted">and {number(otherTargets)} more</span>}
    </p>
  )
}

/** It is what tells apart calls that name no address. An amount is left to the sum beside it, which has a unit. */
function Preview({ call: { preview, target, amount } }: { call: HeldSummary }): Html | null {
  const isMoney = (name: string): boolean => typeof amount === 'object' && /^(amount|currency)$/i.test(name)
  const members = preview.filter(([name, text]) => text !== target?.value && !isMoney(name))
  if (members.length === 0) return null
  return (
    <p class="row preview">
      {members.map(([name, text]) => (
        <span>
          <small>
            <Text>{name}</Text>
          </small>{' '}
          <Code>{text}</Code>
        </span>
      ))}
    </p>
  )
}

export function QueueRow({ call, href }: { call: HeldSummary; href: string }): Html {
  const { reason, approval, amount, principal } = call
  const { you, expires_at, reasons = [{ reason }] } = approval
  const left = Date.parse(expires_at) - Date.now()
  const isLarge = call.classification.magnitude.value === 'bulk'
  const needed = stillNeeded(approval)
  return (
    <li>
      <a class="waiting" href={href}>
        <div class="stack tight">
          <h2>
            <CallSummary action={call} />
            {principal && (
              <span class="muted">
                {' '}
                for <Text>{principal}</Text>
              </span>
            )}
          </h2>
          <Target call={call} />
          <Preview call={call} />
          {reasons.map((one) => (
            <p class="hint">
              <Text>{one.reason}</Text>
            </p>
          ))}
        </div>
        <div class="terms">
          {amount && (
            <strong class={isLarge ? 'amount warn' : 'amount'}>
              {amount === 'unreadable' ? 'Amount unreadable' : money(amount.minor, amount.currency)}
            </strong>
          )}
          {you && <Badge tone={PARTS[you][0]}>{PARTS[you][1]}</Badge>}
          {!(you === 'needed' && approval.quorum === 1 && approval.requirements?.length === 1) && (
            <small>
              Needs <Text>{needed}</Text>
            </small>
          )}
          <span class={left < SOON_MS ? 'caution bad' : 'hint'}>
            {left < MINUTE ? 'Under a minute' : span(left)} left
          </span>
        </div>
        <Icon name="next" />
      </a>
    </li>
  )
}
