// A session's records, told as a timeline.
import type { Child } from 'hono/jsx'
import type { AnswerEntry, DecisionEntry, RecordBody, RecordDetail } from '../../core/evidence/record.ts'
import { type ActionPlace, parseActionId } from '../../core/ids.ts'
import { sessionOf } from '../../objects/session.ts'
import type { ConsoleVisit } from '../page.ts'
import { day, label, several } from '../ui/format.ts'
import { Time, type Tone } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { OriginMark, STATUS_WORDS, VERDICT_WORDS, VerdictBadge } from '../ui/words.tsx'

export interface ChainRecord {
  body: RecordBody
  detail: RecordDetail | null
}

interface Told {
  tone: Tone
  what: Child
  more?: Child
}

const KNOWN_BY: Record<AnswerEntry['via'], string> = {
  key: 'with their key',
  jwt: 'through the identity provider',
  slack: 'in Slack',
  relay: 'on a platform’s word',
}

/** They are what a bundle with details holds, so a page that shows them needs the role that may export one. */
export async function readRecords(
  visit: ConsoleVisit,
  locator: string,
  from: number,
  to: number,
): Promise<ChainRecord[]> {
  const stored = await sessionOf(visit.env, visit.tenant, locator).records(from, to)
  return stored.map(({ body, detail }) => ({ body: JSON.parse(body), detail }))
}

/** For an action that the API has already shown to this visitor. */
export async function readDecision(visit: ConsoleVisit, id: string): Promise<DecisionEntry | undefined> {
  const { locator, position } = parseActionId(id) as ActionPlace
  const [record] = await readRecords(visit, locator, position, position + 1)
  return record?.body.type === 'decision' ? record.body : undefined
}

function textIn(detail: RecordDetail | null, name: string): string | undefined {
  const value = detail?.[name]
  return typeof value === 'string' ? value : undefined
}

function tell(base: string, { body, detail }: ChainRecord): Told {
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
    case 'decision': {
      const { origin, tool } = body.inputs
      const what = (
        <span class="row">
          <a class="strong" href={`${base}/activity/actions/${body.action}`}>
            <Code>{tool}</Code>
          </a>
          <VerdictBadge verdict={body.verdict} effect={body.effect} />
          <span class="muted">{body.rule}</span>
        </span>
      )
      return {
        tone: VERDICT_WORDS[body.verdict].tone,
        what,
        more: origin && (
          <>
            Its least trusted address: <OriginMark origin={origin} />
          </>
        ),
      }
    }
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
      const word = body.source === 'caller' ? ', on the caller’s word' : ''
      return { tone, what: `${text}${word}${body.refusal ? ` (${body.refusal.by}: ${body.refusal.code})` : ''}` }
    }
    case 'amendment':
      return { tone: 'info', what: `The caller later reported: ${label(body.outcome).toLowerCase()}` }
    case 'close':
      return { tone: 'plain', what: `The session was closed by ${body.cause === 'caller' ? 'its caller' : body.cause}` }
    case 'admin':
      return { tone: 'plain', what: body.event }
  }
}

export function actionOf(record: ChainRecord | undefined): string | undefined {
  return record && 'action' in record.body ? record.body.action : undefined
}

/** A record that follows another of the same action is set under it. One that comes later names its action. */
export function Timeline({ base, records }: { base: string; records: ChainRecord[] }): Html {
  const tools = new Map(
    records.flatMap(({ body }) => (body.type === 'decision' ? [[body.action, body.inputs.tool]] : [])),
  )
  return (
    <ol class="timeline">
      {records.map((record, index) => {
        const { body } = record
        const { tone, what, more } = tell(base, record)
        const [action, before] = [actionOf(record), records[index - 1]]
        const follows = action !== undefined && action === actionOf(before)
        const isNewDay = before?.body.at.slice(0, 10) !== body.at.slice(0, 10)
        return (
          <li id={`record-${body.position}`} class={`${tone} ${follows ? 'follows' : ''}`}>
            <small>
              <Time at={body.at} short />
              {isNewDay && <span>{day(Date.parse(body.at))}</span>}
            </small>
            <div>
              {action && !follows && body.type !== 'decision' && (
                <>
                  <a class="strong" href={`${base}/activity/actions/${action}`}>
                    <Code>{tools.get(action) ?? action}</Code>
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
