import * as z from 'zod'
import { isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { VERDICTS } from '../../core/policy/vocabulary.ts'
import { validate } from '../../core/validate.ts'
import { actionFilter, actionQuery } from '../../doors/api/activity.ts'
import { activityOf } from '../../objects/activity.ts'
import type { ActionPage, VerdictCount } from '../../platform/sql-activity.ts'
import { callApi } from '../api.ts'
import { type ConsoleVisit, type Fields, type Page, withQuery } from '../page.ts'
import { number } from '../ui/format.ts'
import { Input, Select } from '../ui/forms.tsx'
import { Empty, Heading, Notice, Pager, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { STATUS_WORDS, StatusMark, VERDICT_WORDS, VerdictBadge } from '../ui/words.tsx'
import { Chart, PERIODS, startOf, total } from './chart.tsx'
import { timelinePath } from './session.tsx'

const PAGE_SIZE = 50

function labels<Item>(items: Record<string, Item>, text: (item: Item) => string): Record<string, string> {
  return Object.fromEntries(Object.entries(items).map(([value, item]) => [value, text(item)]))
}

function Filters({ path, from, isFiltered }: { path: string; from: Fields; isFiltered: boolean }): Html {
  const any = (words: Record<string, { text: string }>): Record<string, string> => ({
    '': 'Any',
    ...labels(words, ({ text }) => text),
  })
  return (
    <search>
      <form class="filters" action={path}>
        <Select label="In the last" name="period" from={from} options={labels(PERIODS, ({ name }) => name)} />
        <Select label="Verdict" name="verdict" from={from} options={any(VERDICT_WORDS)} />
        <Select label="Status" name="status" from={from} options={any(STATUS_WORDS)} />
        <Input label="Agent" name="agent" from={from} />
        <Input label="Tool" name="tool" from={from} />
        <Input label="Session" name="session" from={from} />
        <Input label="Principal" name="principal" from={from} />
        <div class="row">
          <button type="submit">Filter</button>
          {isFiltered && <a href={withQuery(path, { period: from.period })}>Clear</a>}
        </div>
      </form>
    </search>
  )
}

/** The chart's legend. Each total leads to its own calls. */
function Totals({ path, from, counts }: { path: string; from: Fields; counts: VerdictCount[] }): Html {
  return (
    <div class="figures">
      <a href={withQuery(path, { ...from, verdict: undefined })}>
        <span>Calls</span>
        <b>{number(total(counts))}</b>
      </a>
      {VERDICTS.map((verdict) => (
        <a href={withQuery(path, { ...from, verdict })} aria-current={from.verdict === verdict ? 'true' : undefined}>
          <span class={`dot ${VERDICT_WORDS[verdict].tone}`}>{VERDICT_WORDS[verdict].text}</span>
          <b>{number(total(counts.filter((one) => one.verdict === verdict)))}</b>
        </a>
      ))}
    </div>
  )
}

function Actions({ base, data }: { base: string; data: ActionPage['data'] }): Html {
  const rows = data.map(({ id, created_at, tool, agent, verdict, effect, rule, status }) => [
    <a class="strong" href={`${base}/activity/actions/${id}`}>
      <Code>{tool}</Code>
    </a>,
    <VerdictBadge verdict={verdict} effect={effect} />,
    <StatusMark status={status} />,
    <Text>{agent}</Text>,
    <span class="muted">{rule}</span>,
    <a class="quiet" href={timelinePath(base, id)} title="Open this call in its session’s timeline">
      <Time at={created_at} />
    </a>,
  ])
  return <Table columns={['Tool', 'Verdict', 'Status', 'Agent', 'Rule', 'Time, in its session']} rows={rows} flowing />
}

async function results(visit: ConsoleVisit, path: string, from: Fields, isFiltered: boolean): Promise<Html> {
  const { period: periodName, ...filters } = from
  const names = Object.keys(PERIODS) as (keyof typeof PERIODS)[]
  const period = PERIODS[validate(z.object({ period: z.enum(names) }), { period: periodName }).period]
  const start = startOf(period, Date.now())
  const { cursor } = visit.query
  const query = { ...filters, since: isoTime(start), limit: PAGE_SIZE, cursor }
  const { data, next_cursor } = await callApi<ActionPage>(visit, 'GET /v1/actions', { query })
  const everyVerdict = { ...actionFilter(visit, validate(actionQuery, query)), verdict: undefined }
  const counts = await activityOf(visit.env, visit.tenant.id).countVerdicts(everyVerdict, period.bucketMs)
  const charted = counts.filter(({ verdict }) => verdict === (from.verdict ?? verdict))
  const older = next_cursor && withQuery(path, { ...from, cursor: next_cursor })
  return (
    <>
      <section class="card" aria-label="Verdicts over time">
        <Totals path={path} from={from} counts={counts} />
        {charted.length > 0 && <Chart counts={charted} period={period} start={start} />}
      </section>
      <section class="card" aria-label="Calls">
        {data.length > 0 ? (
          <Actions base={visit.base} data={data} />
        ) : (
          <Empty icon="pulse" title={isFiltered ? 'No call fits these filters' : 'No calls in this period'}>
            <p>
              {isFiltered ? 'Names must match in full.' : 'A call appears here about a second after it is decided.'}
            </p>
          </Empty>
        )}
      </section>
      <Pager links={{ Newest: cursor && withQuery(path, from), Older: older }} />
    </>
  )
}

export const searchPage: Page = {
  path: '/activity',
  needs: 'GET /v1/actions',
  async render(visit) {
    const path = `${visit.base}/activity`
    const { period = '24h', verdict, status, agent, tool, session, principal } = visit.query
    const filters = { verdict, status, agent, tool, session, principal }
    const from = { period, ...filters }
    const isFiltered = Object.values(filters).some(Boolean)
    const found = await results(visit, path, from, isFiltered).catch((error: unknown) => {
      if (!(error instanceof EgretError && error.type === 'invalid_request')) throw error
      return (
        <Notice tone="bad">
          <Text>{error.message}</Text>
        </Notice>
      )
    })
    const content = (
      <>
        <Heading title="Activity" lead="Every call that your agents made, and what was decided." />
        <Filters path={path} from={from} isFiltered={isFiltered} />
        {found}
      </>
    )
    return { title: 'Activity', content }
  },
}
