import { durationMs, isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { validate } from '../../core/validate.ts'
import { actionFilter, actionQuery } from '../../doors/api/activity.ts'
import { activityOf } from '../../objects/activity.ts'
import type { ActionPage, VerdictCount } from '../../platform/sql-activity.ts'
import { callApi } from '../api.ts'
import { type ConsoleVisit, type Fields, type Page, withQuery } from '../page.ts'
import { number, several } from '../ui/format.ts'
import { Input, Select } from '../ui/forms.tsx'
import { Empty, Heading, Notice, Pager, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { COUNTED_WORDS, countedAs, RanAnywayBadge, STATUS_WORDS, StatusMark, VerdictBadge } from '../ui/words.tsx'
import { zoneOf } from '../ui/zone.ts'
import { Chart, total } from './chart.tsx'
import { type Links, linksOf } from './links.ts'
import { DEFAULT_PERIOD, PERIODS, periodOf } from './period.ts'

const PAGE_SIZE = 50
/** The status filter's own value for calls that their callers ran without a release. */
const RAN_ANYWAY = 'ran_anyway'

interface Search {
  path: string
  /** The period and the filters, as the query string has them. */
  asked: Fields
  isFiltered: boolean
}

function any(words: Record<string, { text: string }>): Record<string, string> {
  return { '': 'Any', ...Object.fromEntries(Object.entries(words).map(([value, { text }]) => [value, text])) }
}

function Filters({ path, asked, isFiltered }: Search): Html {
  const { period, from, to } = asked
  const current = from || to ? undefined : (period ?? DEFAULT_PERIOD)
  return (
    <search class="stack">
      <nav class="periods" aria-label="Period">
        {Object.entries(PERIODS).map(([value, { name }]) => (
          <a
            href={withQuery(path, { ...asked, period: value, from: undefined, to: undefined })}
            aria-current={value === current ? 'true' : undefined}
          >
            {name}
          </a>
        ))}
      </nav>
      <form class="searching" action={path}>
        <input type="hidden" name="period" value={period} />
        <Input label="From" name="from" type="date" from={asked} />
        <Input label="To" name="to" type="date" from={asked} />
        <Select label="Verdict" name="verdict" from={asked} options={any(COUNTED_WORDS)} />
        <Select
          label="Status"
          name="status"
          from={asked}
          options={{ ...any(STATUS_WORDS), [RAN_ANYWAY]: 'Caller ran it anyway' }}
        />
        <Input label="Agent" name="agent" from={asked} />
        <Input label="Tool" name="tool" from={asked} />
        <Input label="Session" name="session" from={asked} />
        <Input label="Principal" name="principal" from={asked} />
        <div class="row">
          <button type="submit">Filter</button>
          {isFiltered && <a href={withQuery(path, { period, from, to })}>Clear</a>}
        </div>
      </form>
    </search>
  )
}

/** The chart's legend. Each total leads to its own calls. */
function Totals({ path, asked, counts }: Search & { counts: VerdictCount[] }): Html {
  return (
    <div class="figures">
      <a href={withQuery(path, { ...asked, verdict: undefined })}>
        <span>Calls</span>
        <b>{number(total(counts))}</b>
      </a>
      {Object.entries(COUNTED_WORDS).map(([verdict, { text, tone }]) => (
        <a href={withQuery(path, { ...asked, verdict })} aria-current={asked.verdict === verdict ? 'true' : undefined}>
          <span class={`dot ${tone}`}>{text}</span>
          <b>{number(total(counts.filter((one) => countedAs(one) === verdict)))}</b>
        </a>
      ))}
    </div>
  )
}

function Actions({ links, data }: { links: Links; data: ActionPage['data'] }): Html {
  const rows = data.map(({ id, created_at, tool, agent, verdict, effect, rule, status, executed_against_verdict }) => [
    <a class="strong" href={links.action(id)}>
      <Code>{tool}</Code>
    </a>,
    <VerdictBadge verdict={verdict} effect={effect} />,
    <span class="row">
      <StatusMark status={status} />
      {executed_against_verdict && <RanAnywayBadge />}
    </span>,
    <Text>{agent}</Text>,
    <span class="muted">{rule}</span>,
    <a class="quiet" href={links.timeline(id)} title="Open this call in its session’s timeline">
      <Time at={created_at} />
    </a>,
  ])
  return <Table columns={['Tool', 'Verdict', 'Status', 'Agent', 'Rule', 'Time, in its session']} rows={rows} flowing />
}

/** The page's filters as the API's. */
function apiQueryOf({ verdict, status, agent, tool, session, principal }: Fields): Fields {
  const ruling = verdict === 'ADVISORY' ? { advisory: 'true' } : { verdict, advisory: verdict && 'false' }
  const ending = status === RAN_ANYWAY ? { executed_against_verdict: 'true' } : { status }
  return { ...ruling, ...ending, agent, tool, session, principal }
}

async function results(visit: ConsoleVisit, search: Search): Promise<Html> {
  const { path, asked, isFiltered } = search
  const { cursor } = visit.query
  const { details: kept } = visit.tenant.config.retention
  const now = Date.now()
  const period = periodOf(asked, zoneOf(visit), now, durationMs(kept))
  const [since, until] = [isoTime(period.since), period.until === undefined ? undefined : isoTime(period.until)]
  const query = { ...apiQueryOf(asked), since, until, limit: PAGE_SIZE, cursor }
  const everyVerdict = { ...actionFilter(visit, validate(actionQuery, query)), verdict: undefined, advisory: undefined }
  const { countVerdicts } = activityOf(visit.env, visit.tenant.id)
  const [{ data, next_cursor }, counts, ranAnyway] = await Promise.all([
    callApi<ActionPage>(visit, 'GET /v1/actions', { query }),
    countVerdicts(everyVerdict, period.barMs, period.origin),
    countVerdicts({ ...everyVerdict, ranAnyway: true }, period.barMs).then(total),
  ])
  const charted = counts.filter((one) => countedAs(one) === (asked.verdict ?? countedAs(one)))
  const older = next_cursor && withQuery(path, { ...asked, cursor: next_cursor })
  return (
    <>
      {ranAnyway > 0 && asked.status !== RAN_ANYWAY && (
        <Notice tone="bad">
          <strong>Callers report that they ran {several(ranAnyway, 'call')} that the gateway had not allowed.</strong>{' '}
          <a href={withQuery(path, { ...asked, verdict: undefined, status: RAN_ANYWAY })}>List them</a>
        </Notice>
      )}
      <section class="card" aria-label="Verdicts over time">
        <Totals {...search} counts={counts} />
        {charted.length > 0 && <Chart counts={charted} period={period} />}
        <p class="pad hint">
          From <Time at={since} /> to {period.until === undefined ? 'now' : <Time at={isoTime(period.until - 1)} />},{' '}
          {zoneOf(visit)}.
          {period.since < now - durationMs(kept) &&
            ` Calls over ${kept} old are past retention, and only the log has them.`}
          {counts.some((one) => countedAs(one) === 'ADVISORY') &&
            ' Advisory: a shadow or break-glass window kept the verdict from being enforced.'}
        </p>
      </section>
      <section class="card" aria-label="Calls">
        {data.length > 0 ? (
          <Actions links={linksOf(visit, { ...asked, cursor })} data={data} />
        ) : (
          <Empty icon="pulse" title={isFiltered ? 'No call fits these filters' : 'No calls in this period'}>
            <p>
              {isFiltered ? 'Names must match in full.' : 'A call appears here about a second after it is decided.'}
            </p>
          </Empty>
        )}
      </section>
      <Pager links={{ Newest: cursor && withQuery(path, asked), Older: older }} />
    </>
  )
}

export const searchPage: Page = {
  path: '/activity',
  needs: 'GET /v1/actions',
  async render(visit) {
    const { period, from, to, verdict, status, agent, tool, session, principal } = visit.query
    const filters = { verdict, status, agent, tool, session, principal }
    const search = {
      path: `${visit.base}/activity`,
      asked: { period, from, to, ...filters },
      isFiltered: Object.values(filters).some(Boolean),
    }
    const found = await results(visit, search).catch((error: unknown) => {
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
        <Filters {...search} />
        {found}
      </>
    )
    return { title: 'Activity', content }
  },
}
