// Every tenant at a glance, with a way into each.
import type { Child } from 'hono/jsx'
import { SECOND } from '../../core/duration.ts'
import type { Page } from '../../core/wire/common.ts'
import type { FleetTenant } from '../../core/wire/fleet.ts'
import { type Fields, withQuery } from '../page.ts'
import { number, span } from '../ui/format.ts'
import { Form, type FormVisit, Input } from '../ui/forms.tsx'
import { Badge, Empty, Heading, Pager, Table } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { BASE } from './visit.ts'

const COLUMNS = ['Tenant', 'Template', 'Calls in 24 h', 'Waiting approvals', 'Open breakers', 'Lag', '']
const UNKNOWN = '—'

function Lag({ lag_seconds, error }: FleetTenant): Html {
  if (lag_seconds === undefined)
    return (
      <span class="dot bad">
        Not known: <Text>{error}</Text>
      </span>
    )
  if (lag_seconds === 0) return <span class="dot good">Up to date</span>
  return <Badge tone="warn">{span(lag_seconds * SECOND)} behind</Badge>
}

function row(visit: FormVisit, tenant: FleetTenant): Child[] {
  const { slug, template, calls, waiting_approvals: waiting, open_breakers: breakers } = tenant
  return [
    <strong>{slug}</strong>,
    template ? <Code>{template}</Code> : <span class="muted">{template === null ? 'None' : UNKNOWN}</span>,
    calls === undefined ? UNKNOWN : number(calls),
    waiting ? <Badge tone="wait">{number(waiting)}</Badge> : String(waiting ?? UNKNOWN),
    breakers?.length ? <Badge tone="bad">{number(breakers.length)}</Badge> : String(breakers?.length ?? UNKNOWN),
    <Lag {...tenant} />,
    <Form visit={visit} intent="open" hidden={{ slug }}>
      <button type="submit" aria-label={`Open ${slug}`}>
        Open
      </button>
    </Form>,
  ]
}

export function Tenants({ visit, query, page }: { visit: FormVisit; query: Fields; page: Page<FleetTenant> }): Html {
  const { search, cursor } = query
  const rows = page.data.map((tenant) => row(visit, tenant))
  const links = {
    'First page': cursor && withQuery(BASE, { search }),
    'Next page': page.next_cursor && withQuery(BASE, { search, cursor: page.next_cursor }),
  }
  return (
    <>
      <Heading
        title="Tenants"
        lead="Open one to act there as its admin. What you change is logged as the operator's."
      />
      <search>
        <form class="filters" method="get">
          <Input label="Slug" name="search" from={query} maxlength={63} />
          <button type="submit">Find</button>
        </form>
      </search>
      <section class="card">
        {rows.length > 0 ? (
          <Table columns={COLUMNS} rows={rows} />
        ) : (
          <Empty icon="inbox" title={search ? 'No tenant has that in its slug' : 'There are no tenants'}>
            <p>
              <Code>egret apply</Code> creates one from a tenant file.
            </p>
          </Empty>
        )}
      </section>
      <Pager links={links} />
    </>
  )
}
