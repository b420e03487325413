// A session's records, told as a timeline.
import { type Child, useContext } from 'hono/jsx'
import type { AnswerEntry, RecordDetail, Refusal } from '../../core/evidence/record.ts'
import { RAN } from '../../core/evidence/ruling.ts'
import type { KeptCall } from '../../core/wire/action.ts'
import { day, label, several } from '../ui/format.ts'
import { Time, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { COUNTED_WORDS, countedAs, RanAnywayBadge, STATUS_WORDS, VERDICT_WORDS, VerdictBadge } from '../ui/words.tsx'
import { Zone } from '../ui/zone.ts'
import type { Links } from './links.ts'
import { READ_BACK_WORDS } from './read-back.tsx'
import { type ChainRecord, type Decided, type DescribedAction, isDecision } from './records.ts'
import { Sources, sourcesIn, Targets, withheld } from './story.tsx'

/** One page of a session. Both maps are by action id. */
export interface TimelinePage {
  records: ChainRecord[]
  actions: ReadonlyMap<string, DescribedAction>
  kept: ReadonlyMap<string, KeptCall | undefined>
  links: Links
}

interface Told {
  tone: Tone
  what: Child
  more?: Child
}

const MAX_STEERED_NAMED = 3

const KNOWN_BY: Record<AnswerEntry['via'], string> = {
  key: 'with their key',
  jwt: 'through the identity provider',
  slack: 'in Slack',
  relay: 'on a platform’s word',
}

function textIn(detail: RecordDetail | null, name: string): string | undefined {
  const value = detail?.[name]
  return typeof value === 'string' ? value : undefined
}

function whoRefused({ by, code, rule }: Refusal): string {
  return ` (${by}: ${rule ?? code})`
}

/** The later calls on this page whose addresses stood in the text that an action returned. */
function Steered({ page: { records, links }, action }: { page: TimelinePage; action: string }): Html | null {
  const steered = records
    .filter(isDecision)
    .filter((later) => sourcesIn(later).some((source) => source.action === action && source.origin === 'prose'))
  if (steered.length === 0) return null
  return (
    <ul class="sources">
      {steered.slice(0, MAX_STEERED_NAMED).map(({ body }) => (
        <li class="dot bad">
          <span>
            Its result first named what{' '}
            <a href={links.timeline(body.action)}>
              <Code>{body.inputs.tool}</Code>
            </a>{' '}
            later used.
          </span>
        </li>
      ))}
      {steered.length > MAX_STEERED_NAMED && (
        <li>It also steered {several(steered.length - MAX_STEERED_NAMED, 'more call')}.</li>
      )}
    </ul>
  )
}

/** The verdict is the action's, as the list gives it. The policy's own is told where something overruled it. */
function tellDecision(page: TimelinePage, decided: Decided): Told {
  const { body } = decided
  const action = page.actions.get(body.action)
  const { verdict, effect, rule } = action ?? body
  const counted = countedAs({ verdict, effect })
  const kept = page.kept.get(body.action)
  const what = (
    <span class="row">
      <a class="strong" href={page.links.action(body.action)}>
        <Code>{body.inputs.tool}</Code>
      </a>
      <VerdictBadge verdict={verdict} effect={effect} />
      {action?.executed_against_verdict && <RanAnywayBadge />}
      <span class="muted">{rule}</span>
    </span>
  )
  const more = (
    <>
      {verdict !== body.verdict && (
        <p>
          The policy alone said {VERDICT_WORDS[body.verdict].text.toLowerCase()}, under the rule {body.rule}.
        </p>
      )}
      {kept && <Targets kept={kept} />}
      <Sources decided={decided} href={page.links.timeline} />
      {counted !== 'ALLOW' && counted !== 'ADVISORY' && <p>{withheld(decided, kept)}</p>}
      <Steered page={page} action={body.action} />
    </>
  )
  return { tone: COUNTED_WORDS[counted].tone, what, more }
}

function tell(page: TimelinePage, { body, detail }: ChainRecord): Told {
  switch (body.type) {
    case 'open':
      return {
        tone: 'plain',
        what: `${body.agent} opened the session`,
        more: body.stated.map((name) => `It stated a ${name}. `),
      }
    case 'request':
      return { tone: 'plain', what: 'The user made a request', more: 'The addresses in it are trusted from here on.' }
    case 'reset':
      return { tone: 'plain', what: 'The session had been idle', more: 'It forgot what it had done and read.' }
    case 'decision':
      return tellDecision(page, { body, detail })
    case 'hold':
      return { tone: 'warn', what: `Held by the ${body.by} for ${several(body.quorum, 'approval')}` }
    case 'answer': {
      const reason = textIn(detail, 'reason')
      const what = (
        <>
          <Text>{textIn(detail, 'approver') ?? 'Someone'}</Text> {body.decision}d, {KNOWN_BY[body.via]}
        </>
      )
      const more = reason && (
        <q>
          <Text>{reason}</Text>
        </q>
      )
      return { tone: body.decision === 'approve' ? 'good' : 'bad', what, more }
    }
    case 'release':
      return {
        tone: 'plain',
        what: `Released to run${body.budgets ? `, and charged to ${body.budgets.join(', ')}` : ''}`,
      }
    case 'outcome': {
      const { tone, text } = STATUS_WORDS[body.status]
      const cause = textIn(detail, 'error_code')
      const word = body.source === 'caller' ? ', on the caller’s word' : ''
      return {
        tone,
        what: (
          <Text>{`${text}${word}${body.refusal ? whoRefused(body.refusal) : ''}${cause ? `: ${cause}` : ''}`}</Text>
        ),
      }
    }
    case 'amendment': {
      if (body.read_back) {
        const { tone, text } = READ_BACK_WORDS[body.read_back.verdict]
        return { tone, what: text, more: <Code>{body.read_back.tool}</Code> }
      }
      const isBreach = RAN.includes(body.outcome) && page.actions.get(body.action)?.executed_against_verdict
      return {
        tone: isBreach ? 'bad' : 'info',
        what: `The caller later reported: ${label(body.outcome).toLowerCase()}`,
      }
    }
    case 'close':
      return { tone: 'plain', what: `The session was closed by ${body.cause === 'caller' ? 'its caller' : body.cause}` }
    case 'admin':
      return { tone: 'plain', what: body.event }
  }
}

function actionOf(record: ChainRecord | undefined): string | undefined {
  return record && 'action' in record.body ? record.body.action : undefined
}

/** A record that follows another of the same action is set under it. One that comes later names its action. */
export function Timeline(page: TimelinePage): Html {
  const { records, actions, links } = page
  const zone = useContext(Zone)
  const dayOf = (record?: ChainRecord): string | undefined => record && day(Date.parse(record.body.at), zone)
  return (
    <ol class="timeline">
      {records.map((record, index) => {
        const { body } = record
        const { tone, what, more } = tell(page, record)
        const [action, before] = [actionOf(record), records[index - 1]]
        const follows = action !== undefined && action === actionOf(before)
        return (
          <li id={`record-${body.position}`} class={`${tone} ${follows ? 'follows' : ''}`}>
            <small>
              <Time at={body.at} short />
              {dayOf(record) !== dayOf(before) && <span>{dayOf(record)}</span>}
            </small>
            <div>
              {action && !follows && body.type !== 'decision' && (
                <>
                  <a class="strong" href={links.action(action)}>
                    <Code>{actions.get(action)?.tool ?? action}</Code>
                  </a>
                  {': '}
                </>
              )}
              {what}
              <div class="hint">{more}</div>
            </div>
          </li>
        )
      })}
    </ol>
  )
}
