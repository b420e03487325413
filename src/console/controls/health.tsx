// Breakers, budgets and how far delivery lags.
import type { Budget } from '../../core/config/budgets.ts'
import { SECOND } from '../../core/duration.ts'
import type { Page as Listed } from '../../core/wire/common.ts'
import type { BudgetUseView, StatusReport } from '../../core/wire/status.ts'
import type { UpstreamView } from '../../core/wire/tools.ts'
import { LOG } from '../../gate/journal/message.ts'
import { callApi } from '../api.ts'
import type { Page } from '../page.ts'
import { label, money, number, several, span } from '../ui/format.ts'
import { Badge, Card, None, Table, Time, type Tone } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'
import { ControlsHeading } from './tabs.tsx'

const MAX_HOLDERS_SHOWN = 10

const BREAKERS: Record<UpstreamView['breaker']['state'], [Tone, string]> = {
  closed: ['good', 'Closed: calls go through'],
  half_open: ['warn', 'Half open: waiting for a call to try'],
  open: ['bad', 'Open: calls are refused'],
}

function Breakers({ upstreams }: { upstreams: UpstreamView[] }): Html {
  const rows = upstreams.map(({ name, kind, breaker: { state, failures, next_probe_at } }) => [
    <Code>{name}</Code>,
    kind.toUpperCase(),
    <span class={`dot ${BREAKERS[state][0]}`}>{BREAKERS[state][1]}</span>,
    number(failures),
    next_probe_at ? <Time at={next_probe_at} /> : '—',
  ])
  return (
    <Card
      title="Breakers"
      lead="One opens when its upstream stops answering. After a pause it lets the next request through, and closes if that is answered. Until a request comes, it stays as it is."
    >
      {rows.length > 0 ? (
        <Table columns={['Upstream', 'Kind', 'Breaker', 'Failures in a row', 'A call may try from']} rows={rows} />
      ) : (
        <None>The tenant file names no upstreams.</None>
      )}
    </Card>
  )
}

function Use({ used, limit, unit }: Pick<BudgetUseView, 'used' | 'limit' | 'unit'>): Html {
  return (
    <span class="use">
      <meter value={used} max={limit} low={limit * 0.8} high={limit - 0.5} optimum={0} aria-hidden="true" />
      {unit === 'calls'
        ? `${number(used)} of ${several(limit, 'call')}`
        : `${money(used, unit)} of ${money(limit, unit)}`}
    </span>
  )
}

function Budgets({ budgets, usage }: { budgets: readonly Budget[]; usage: BudgetUseView[] }): Html {
  const byBudget = Map.groupBy(usage, ({ budget }) => budget)
  const rows = budgets.flatMap(({ id, calls, amount = 0, currency = '' }) => {
    const heaviest = byBudget.get(id)?.toSorted((a, b) => b.used - a.used)
    const unused = { used: 0, limit: calls ?? amount, unit: calls === undefined ? currency : 'calls' }
    if (!heaviest) return [[<Code>{id}</Code>, <span class="muted">Nobody yet</span>, <Use {...unused} />, '—']]
    return heaviest
      .slice(0, MAX_HOLDERS_SHOWN)
      .map((use) => [
        <Code>{id}</Code>,
        use.holder,
        <Use {...use} />,
        use.resets_at ? <Time at={use.resets_at} /> : 'Never',
      ])
  })
  return (
    <Card title="Budgets" lead={`Up to ${MAX_HOLDERS_SHOWN} of the heaviest users of each, in its present window.`}>
      {rows.length > 0 ? (
        <Table columns={['Budget', 'Holder', 'Used', 'Resets']} rows={rows} />
      ) : (
        <None>The tenant file sets no budgets.</None>
      )}
    </Card>
  )
}

function Delivery({ delivery }: Pick<StatusReport, 'delivery'>): Html {
  const rows = delivery.map(({ destination, host, lag_seconds, chains_behind, dead_letters }) => [
    destination === LOG ? (
      'The log'
    ) : host ? (
      <span>
        Webhook at <Code>{host}</Code>
      </span>
    ) : (
      label(destination)
    ),
    chains_behind > 0 ? (
      <Badge tone="warn">{span(lag_seconds * SECOND)} behind</Badge>
    ) : (
      <span class="dot good">Up to date</span>
    ),
    number(chains_behind),
    number(dead_letters),
  ])
  return (
    <Card title="Delivery" lead="Records are sent again until each destination confirms them, so a lag loses nothing.">
      <Table columns={['Destination', 'Lag', 'Sessions behind', 'Dead letters']} rows={rows} />
    </Card>
  )
}

export const healthPage: Page = {
  path: '/controls/health',
  needs: 'GET /v1/budgets',
  async render(visit) {
    const [upstreams, usage, { delivery }] = await Promise.all([
      callApi<Listed<UpstreamView>>(visit, 'GET /v1/upstreams'),
      callApi<Listed<BudgetUseView>>(visit, 'GET /v1/budgets'),
      callApi<StatusReport>(visit, 'GET /v1/status'),
    ])
    const content = (
      <>
        <ControlsHeading base={visit.base} tab="Health" />
        <Breakers upstreams={upstreams.data} />
        <Budgets budgets={visit.tenant.config.budgets} usage={usage.data} />
        <Delivery delivery={delivery} />
      </>
    )
    return { title: 'Health', content }
  },
}
