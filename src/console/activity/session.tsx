import * as z from 'zod'
import { EgretError } from '../../core/errors.ts'
import { actionId, parseActionId } from '../../core/ids.ts'
import { isJsonObject } from '../../core/json/value.ts'
import { validate } from '../../core/validate.ts'
import { keptIn } from '../../gate/calls/kept-call.ts'
import { type ConsoleVisit, type Page, withQuery } from '../page.ts'
import { number, several } from '../ui/format.ts'
import { Icon } from '../ui/icons.tsx'
import { Back, Card, Facts, Heading, None, Notice, Pager, Time } from '../ui/parts.tsx'
import { Code, Text } from '../ui/text.tsx'
import { RAN_ANYWAY_ADVICE } from './ending.tsx'
import { linksOf, RECORDS_PER_PAGE as PAGE_SIZE } from './links.ts'
import { type ChainRecord, describeActions, readRecords } from './records.ts'
import { Timeline, type TimelinePage } from './timeline.tsx'

/** `read` goes one record past the page, since a hold or a refusal follows its decision and holds what was kept. */
async function timelineOf(
  visit: ConsoleVisit,
  locator: string,
  read: ChainRecord[],
  end: number,
): Promise<TimelinePage> {
  const records = read.filter(({ body }) => body.position < end)
  const positions = records.flatMap(({ body }) => ('action' in body && parseActionId(body.action)?.position) || [])
  const described = await describeActions(visit, locator, [...new Set(positions)])
  const kept = read.flatMap(({ body, detail }) =>
    'action' in body && detail?.sealed_call ? [[body.action, keptIn(visit.tenant, body.action, detail)] as const] : [],
  )
  return {
    records,
    actions: new Map(described.map((one) => [one.id, one])),
    kept: new Map(kept),
    links: linksOf(visit),
  }
}

export const sessionPage: Page = {
  path: '/activity/sessions/:locator{[0-9a-f]{24}}',
  needs: 'GET /v1/evidence',
  async render(visit) {
    const { base, params, query } = visit
    const { locator = '' } = params
    const { from } = validate(z.object({ from: z.coerce.number().int().min(0).default(0) }), query)
    const read = await readRecords(visit, locator, from, from + PAGE_SIZE + 1)
    const [first] = from === 0 ? read : await readRecords(visit, locator, 0, 1)
    if (!first && read.length === 0) {
      const message = 'There is no such session, or it is past retention and only the log holds its records.'
      throw new EgretError('not_found', 'session_not_found', message)
    }
    const timeline = await timelineOf(visit, locator, read, from + PAGE_SIZE)
    const { records, actions, links } = timeline
    const ranAnyway = [...actions.values()].filter((action) => action.executed_against_verdict).length
    const { session, principal } = first?.detail ?? { salt: '' }
    const facts = {
      Agent: first?.body.type === 'open' && first.body.agent,
      Principal: isJsonObject(principal) && <Text>{String(principal.ref)}</Text>,
      Opened: first && <Time at={first.body.at} />,
      Locator: <Code>{locator}</Code>,
      Details: first?.detail === null && 'Erased',
    }
    const [start, end] = [records[0]?.body.position ?? 0, records.at(-1)?.body.position ?? 0]
    const pages = {
      Earlier: from > 0 && links.session(locator, Math.max(0, from - PAGE_SIZE)),
      Later: read.length > records.length && links.session(locator, from + PAGE_SIZE),
    }
    const bundle = withQuery(`${base}/evidence/archive`, { action: actionId({ locator, position: 0 }) })
    const content = (
      <>
        <Back href={links.list}>Activity</Back>
        <Heading title={<>Session {typeof session === 'string' && <Code>{session}</Code>}</>}>
          <a class="button" href={bundle}>
            <Icon name="download" />
            Download its evidence
          </a>
        </Heading>
        {ranAnyway > 0 && (
          <Notice tone="bad">
            <strong>
              The caller reports that it ran {several(ranAnyway, 'call')} that the gateway had not allowed.
            </strong>{' '}
            {RAN_ANYWAY_ADVICE}
          </Notice>
        )}
        <div class="split">
          <Card
            title="Timeline"
            lead={records.length > 0 && `Records ${number(start)} to ${number(end)} of its chain.`}
          >
            {records.length > 0 ? <Timeline {...timeline} /> : <None>It has no records here.</None>}
          </Card>
          <aside class="stack">
            <Card title="About">
              <Facts of={facts} />
            </Card>
            <p class="hint">
              What tools returned and what the user asked are never shown here. Of a held or refused call,{' '}
              <code>retention.held_or_refused</code> in the tenant file can keep the targets and arguments.
            </p>
          </aside>
        </div>
        <Pager links={pages} />
      </>
    )
    return { title: 'Session', content }
  },
}
