// All that a person is asked to approve. Its text is what their vote is bound to, so nothing in it changes with time.
import { raw } from 'hono/html'
import type { DecisionEntry } from '../../core/evidence/record.ts'
import { isExactNumber, scalarText, writeJson } from '../../core/json/exact.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { type Amount, amountOf } from '../../core/money.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { MAX_ANCHORS_SHOWN } from '../../gate/calls/held-anchors.ts'
import { money, number, several } from '../ui/format.ts'
import { Badge, Card, None, Notice } from '../ui/parts.tsx'
import { Code, type Html, hasUnseen, Json, Text, textContent } from '../ui/text.tsx'
import { OriginMark } from '../ui/words.tsx'
import { type Anchor, CallSummary, leastTrustedFirst, Stakes } from './call-summary.tsx'

/** Past these, arguments are still shown whole, as plain JSON. A row each, or indentation, would multiply their size. */
const MAX_ROWS = 200
const MAX_INDENTED_CHARS = 64 * 1024
const MAX_LINE_CHARS = 60
/** More than a screen holds. */
const LONG = { chars: 3000, lines: 40 }

interface Row {
  name: string
  kind: string
  text: string
  isJson: boolean
}

/** Text needs no label. Anything else has one, so that `5` cannot be taken for `"5"`. */
function kindOf(value: unknown): string {
  if (isExactNumber(value)) return 'number'
  if (typeof value === 'string') return value === '' ? 'empty text' : ''
  if (Array.isArray(value)) return `list of ${number(value.length)}`
  return value === null ? 'null' : typeof value
}

function rowsOf(args: JsonObject): Row[] {
  const whole = writeJson(args)
  const indent = whole.length > MAX_INDENTED_CHARS ? 0 : 2
  const entries = Object.entries(args)
  if (entries.length > MAX_ROWS) {
    return [
      { name: '', kind: `all ${several(entries.length, 'argument')}`, text: writeJson(args, indent), isJson: true },
    ]
  }
  const textOf = (value: unknown): string => {
    if (typeof value === 'string') return scalarText(value)
    const line = writeJson(value)
    return line.length <= MAX_LINE_CHARS ? line : writeJson(value, indent)
  }
  return entries.map(([name, value]) => ({
    name,
    kind: kindOf(value),
    text: textOf(value),
    isJson: typeof value !== 'string',
  }))
}

/** `isKept` is for a call that is looked back on. */
export function Arguments({ args, isReduced, isKept }: { args: JsonObject; isReduced: boolean; isKept?: true }): Html {
  const rows = rowsOf(args)
  const all = rows.map(({ name, text }) => name + text).join('\n')
  const lines = all.split('\n').length
  const isLong = all.length > LONG.chars || lines > LONG.lines
  return (
    <Card
      title="Arguments"
      lead={isKept ? 'As the agent sent them.' : !isReduced && 'Exactly what the tool will be given.'}
    >
      {isReduced && (
        <Notice tone="warn">
          The caller sent only this reduced form. The tool will be given the full arguments, which the gateway has not
          seen.
        </Notice>
      )}
      {isLong && (
        <Notice tone="warn">
          These arguments are long: about {several(all.length, 'character')} on {several(lines, 'line')}. Nothing is
          left out, so read on to where it says that they end.
        </Notice>
      )}
      {hasUnseen(all) && (
        <Notice tone="warn">
          They hold characters that are invisible or change the direction of text. Each is shown as its code point.
        </Notice>
      )}
      {rows.length === 0 && !isReduced && <None>This call has no arguments.</None>}
      <dl class="arguments">
        {rows.map(({ name, kind, text, isJson }) => (
          <div>
            <dt>
              <Code>{name}</Code> <small>{kind}</small>
            </dt>
            <dd class="verbatim">{isJson ? <Json>{text}</Json> : <Text>{text}</Text>}</dd>
          </div>
        ))}
      </dl>
      {isLong && <None>The arguments end here.</None>}
    </Card>
  )
}

export function Anchors({ anchors }: { anchors: Anchor[] }): Html {
  return (
    <Card title="Recipients and references" lead="Where the session first met each one, the least trusted first.">
      {anchors.length >= MAX_ANCHORS_SHOWN && (
        <Notice tone="warn">Only {MAX_ANCHORS_SHOWN} are traced here. The arguments may name more.</Notice>
      )}
      <ul class="rows">
        {anchors.map(({ path, value, origin, first_seen_in }) => (
          <li class="anchor">
            <small>
              <Code>{path.length > MAX_LINE_CHARS ? `${path.slice(0, MAX_LINE_CHARS).toWellFormed()}…` : path}</Code>
            </small>
            <span class="row">
              <strong>
                <Code>{value}</Code>
              </strong>
              {/^\S*(\P{ASCII}|xn--)/u.test(value) && <Badge tone="warn">May hold look-alike letters</Badge>}
            </span>
            <OriginMark origin={origin} tool={first_seen_in} />
          </li>
        ))}
      </ul>
    </Card>
  )
}

function Reasons({ action: { rule, reason, approval } }: { action: ActionView }): Html {
  return (
    <Card title="Why it was held">
      <ul class="rows">
        {(approval?.reasons ?? [{ rule, reason }]).map((one) => (
          <li class="anchor">
            <small>
              <Code>{one.rule}</Code>
            </small>
            <p>
              <Text>{one.reason}</Text>
            </p>
          </li>
        ))}
      </ul>
    </Card>
  )
}

/** `amount` is the sum of money that the gateway read in the arguments. */
export function Request({ action, amount }: { action: ActionView; amount?: Amount }): Html {
  return (
    <header class="stack request">
      <h1>
        <CallSummary action={action} />
      </h1>
      {action.principal && (
        <p class="muted">
          On behalf of <Text>{action.principal}</Text>
        </p>
      )}
      {amount === 'unreadable' && <p>The policy could not read its amount, and took it to be over any limit.</p>}
      {typeof amount === 'object' && (
        <p>
          The policy took its amount to be <strong>{money(amount.minor, amount.currency)}</strong>
          {amount.currency ? '.' : ', such as cents. The call names no currency.'}
        </p>
      )}
      <Stakes of={action.classification} />
    </header>
  )
}

/** The statement's markup, and the text of that same markup. */
export function statementOf(action: ActionView, decision?: DecisionEntry): { markup: Html; text: string } {
  const amount = decision && amountOf(decision.inputs)
  const anchors = leastTrustedFirst(action.anchors)
  const markup = String(
    <article id="statement" class="stack loose">
      <Request action={action} amount={amount} />
      <Reasons action={action} />
      {anchors.length > 0 && <Anchors anchors={anchors} />}
      <Arguments args={action.args as JsonObject} isReduced={decision?.door === 'heron'} />
    </article>,
  )
  return { markup: raw(markup), text: textContent(markup) }
}
