// Breakers, budgets and how far delivery lags.
import { SECOND } from '../../core/duration.ts'
import type { Page as Listed } from '../../core/wire/common.ts'
import type { StatusReport } from '../../core/wire/status.ts'
import type { UpstreamView } from '../../core/wire/tools.ts'
import { LOG } from '../../gate/journal/message.ts'
import { WEBHOOK_PREFIX } from '../../gate/notices.ts'
import { callApi } from '../api.ts'
import type { Page } from '../page.ts'
import { label, number, span } from '../ui/format.ts'
import { Badge, Card, None, Table, Time, type Tone } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'
import { budgetsCard } from './budgets.tsx'
import { ControlsHeading } from './tabs.tsx'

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

function destinationName(destination: string): string {
  return destination.startsWith(WEBHOOK_PREFIX) ? 'Webhook' : label(destination).replace('Otlp:', 'OpenTelemetry ')
}

function Delivery({ delivery }: Pick<StatusReport, 'delivery'>): Html {
  const rows = delivery.map(({ destination, host, lag_seconds, chains_behind, dead_letters }) => [
    destination === LOG ? (
      'The log'
    ) : host ? (
      <span>
        {destinationName(destination)} at <Code>{host}</Code>
      </span>
    ) : (
      destinationName(destination)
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
    const [upstreams, budgets, { delivery }] = await Promise.all([
      callApi<Listed<UpstreamView>>(visit, 'GET /v1/upstreams'),
      budgetsCard(visit),
      callApi<StatusReport>(visit, 'GET /v1/status'),
    ])
    const content = (
      <>
        <ControlsHeading base={visit.base} tab="Health" />
        <Breakers upstreams={upstreams.data} />
        {budgets}
        <Delivery delivery={delivery} />
      </>
    )
    return { title: 'Health', content }
  },
}
