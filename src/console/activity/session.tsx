import * as z from 'zod'
import { EgretError } from '../../core/errors.ts'
import { actionId, parseActionId } from '../../core/ids.ts'
import { isJsonObject } from '../../core/json/value.ts'
import { validate } from '../../core/validate.ts'
import { type Page, withQuery } from '../page.ts'
import { number } from '../ui/format.ts'
import { Icon } from '../ui/icons.tsx'
import { Back, Card, Facts, Heading, None, Pager, Time } from '../ui/parts.tsx'
import { Code, Text } from '../ui/text.tsx'
import { readRecords, Timeline } from './records.tsx'

const PAGE_SIZE = 200

/** The page of its session's timeline on which an action stands. */
export function timelinePath(base: string, id: string): string {
  const { locator, position = 0 } = parseActionId(id) ?? {}
  const from = position - (position % PAGE_SIZE)
  return `${withQuery(`${base}/activity/sessions/${locator}`, { from: from || undefined })}#record-${position}`
}

export const sessionPage: Page = {
  path: '/activity/sessions/:locator{[0-9a-f]{24}}',
  needs: 'GET /v1/evidence',
  async render(visit) {
    const { base, params, query } = visit
    const { locator = '' } = params
    const { from } = validate(z.object({ from: z.coerce.number().int().min(0).default(0) }), query)
    const read = await readRecords(visit, locator, from, from + PAGE_SIZE + 1)
    const records = read.filter(({ body }) => body.position < from + PAGE_SIZE)
    const [first] = from === 0 ? read : await readRecords(visit, locator, 0, 1)
    if (!first && read.length === 0) {
      const message = 'There is no such session, or it is past retention and only the log holds its records.'
      throw new EgretError('not_found', 'session_not_found', message)
    }
    const { session, principal } = first?.detail ?? { salt: '' }
    const path = `${base}/activity/sessions/${locator}`
    const facts = {
      Agent: first?.body.type === 'open' && first.body.agent,
      Principal: isJsonObject(principal) && <Text>{String(principal.ref)}</Text>,
      Opened: first && <Time at={first.body.at} />,
      Locator: <Code>{locator}</Code>,
      Details: first?.detail === null && 'Erased',
    }
    const [start, end] = [records[0]?.body.position ?? 0, records.at(-1)?.body.position ?? 0]
    const links = {
      Earlier: from > 0 && withQuery(path, { from: Math.max(0, from - PAGE_SIZE) }),
      Later: read.length > records.length && withQuery(path, { from: from + PAGE_SIZE }),
    }
    const bundle = withQuery(`${base}/evidence/bundle`, { action: actionId({ locator, position: 0 }) })
    const content = (
      <>
        <Back href={`${base}/activity`}>Activity</Back>
        <Heading title={<>Session {typeof session === 'string' && <Code>{session}</Code>}</>}>
          <a class="button" href={bundle}>
            <Icon name="download" />
            Download its evidence
          </a>
        </Heading>
        <div class="split">
          <Card
            title="Timeline"
            lead={records.length > 0 && `Records ${number(start)} to ${number(end)} of its chain.`}
          >
            {records.length > 0 ? <Timeline base={base} records={records} /> : <None>It has no records here.</None>}
          </Card>
          <aside>
            <Card title="About">
              <Facts of={facts} />
            </Card>
          </aside>
        </div>
        <Pager links={links} />
      </>
    )
    return { title: 'Session', content }
  },
}
