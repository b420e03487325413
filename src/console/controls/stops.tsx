// Stops, and shadow and break-glass windows.
import { EgretError } from '../../core/errors.ts'
import type { Page as Listed } from '../../core/wire/common.ts'
import type { StopView, WindowView } from '../../core/wire/controls.ts'
import { isLive } from '../../tenancy/controls.ts'
import { callApi } from '../api.ts'
import type { ConsoleVisit, Fields, Page } from '../page.ts'
import { label } from '../ui/format.ts'
import { Form, Input, Select } from '../ui/forms.tsx'
import { Badge, Card, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { ControlsHeading } from './tabs.tsx'

const MAX_PAST_WINDOWS_SHOWN = 5

const STOP_PATHS = { agent: 'agents/{name+}', tool: 'tools/{name+}', tenant: 'tenant' } as const
const WINDOW_PATHS = { shadow: 'shadow', break_glass: 'break-glass' } as const
const WINDOW_NAMES = { shadow: 'Shadow', break_glass: 'Break-glass' } as const

function pathIn(paths: Record<string, string>, form: Fields, field: string): string {
  const [, path] = Object.entries(paths).find(([name]) => name === form[field]) ?? []
  if (path) return path
  throw new EgretError('invalid_request', 'invalid_field', `${field} must be one of ${Object.keys(paths).join(', ')}.`)
}

function Stops({ visit, stops }: { visit: ConsoleVisit; stops: StopView[] }): Html {
  const typed = visit.typed.intent === 'stop' ? visit.typed : {}
  const rows = stops.map(({ scope, name, reason, by, at }) => [
    <span>
      <Badge tone="bad">{label(scope)}</Badge> {name && <Code>{name}</Code>}
    </span>,
    <Text>{reason ?? '—'}</Text>,
    <Text>{by}</Text>,
    <Time at={at} />,
    <Form visit={visit} intent="lift" hidden={{ scope, name }}>
      <button type="submit" aria-label={`Lift the stop on ${name ?? 'the tenant'}`}>
        Lift
      </button>
    </Form>,
  ])
  return (
    <Card title="Stops" lead="A stop refuses every call that it covers, whatever the policy or a person says.">
      {rows.length > 0 ? (
        <Table columns={['Stopped', 'Reason', 'By', 'Since', '']} rows={rows} />
      ) : (
        <None>Nothing is stopped.</None>
      )}
      <Form visit={visit} intent="stop" class="add">
        <Select label="Stop" name="scope" from={typed} options={{ agent: 'An agent', tool: 'A tool' }} />
        <Input label="Name" name="name" from={typed} required />
        <Input label="Reason" name="reason" from={typed} placeholder="Optional" />
        <button class="danger" type="submit">
          Stop it
        </button>
      </Form>
      {!stops.some(({ scope }) => scope === 'tenant') && (
        <details>
          <summary>Stop the whole tenant</summary>
          <Form visit={visit} intent="stop" hidden={{ scope: 'tenant' }} class="add">
            <Input label="Why every agent must stop" name="reason" from={{}} placeholder="Optional" />
            <button class="danger" type="submit">
              Stop every call
            </button>
          </Form>
        </details>
      )}
    </Card>
  )
}

function Windows({ visit, windows }: { visit: ConsoleVisit; windows: WindowView[] }): Html {
  const typed = visit.typed.intent === 'open' ? visit.typed : { duration: '1h' }
  const now = Date.now()
  const newestFirst = windows.toSorted((a, b) => b.starts_at.localeCompare(a.starts_at))
  const { live = [], past = [] } = Object.groupBy(newestFirst, (window) => (isLive(window, now) ? 'live' : 'past'))
  const rows = [...live, ...past.slice(0, MAX_PAST_WINDOWS_SHOWN)].map((window) => {
    const { id, kind, agent, reason, by, starts_at, ends_at, ended_at } = window
    const isOver = !isLive(window, now)
    return [
      <Badge tone={isOver ? 'plain' : kind === 'shadow' ? 'info' : 'warn'}>{WINDOW_NAMES[kind]}</Badge>,
      agent ? <Code>{agent}</Code> : 'Every agent',
      <Text>{reason}</Text>,
      <Text>{by}</Text>,
      <Time at={starts_at} />,
      <Time at={ended_at ?? ends_at} />,
      isOver ? (
        <span class="muted">Ended</span>
      ) : (
        <Form visit={visit} intent="end" hidden={{ kind, id }}>
          <button type="submit">End now</button>
        </Form>
      ),
    ]
  })
  const lead =
    'In a shadow window, verdicts are only advice. Break-glass also skips a remote authority. Neither lifts a stop, a budget or a locked rule.'
  return (
    <Card title="Windows" lead={lead}>
      {rows.length > 0 ? (
        <Table columns={['Kind', 'Covers', 'Reason', 'By', 'From', 'Until', '']} rows={rows} />
      ) : (
        <None>No window is open, so the policy is enforced in full.</None>
      )}
      <Form visit={visit} intent="open" class="add">
        <Select label="Kind" name="kind" from={typed} options={WINDOW_NAMES} />
        <Input label="Agent" name="agent" from={typed} placeholder="Every agent" />
        <Input label="Length" name="duration" from={typed} placeholder="30m, 12h or 7d" required />
        <Input label="Why" name="reason" from={typed} required />
        <button type="submit">Open a window</button>
      </Form>
    </Card>
  )
}

export const stopsPage: Page = {
  path: '/controls',
  needs: 'PUT /v1/stops/tenant',
  forms: {
    stop: (visit, { name, reason, ...form }) =>
      callApi(visit, `PUT /v1/stops/${pathIn(STOP_PATHS, form, 'scope')}`, { params: { name }, body: { reason } }),
    lift: (visit, { name, ...form }) =>
      callApi(visit, `DELETE /v1/stops/${pathIn(STOP_PATHS, form, 'scope')}`, { params: { name } }),
    open: (visit, { agent, duration, reason, ...form }) =>
      callApi(visit, `POST /v1/${pathIn(WINDOW_PATHS, form, 'kind')}`, { body: { agent, duration, reason } }),
    end: (visit, { id, ...form }) =>
      callApi(visit, `DELETE /v1/${pathIn(WINDOW_PATHS, form, 'kind')}/{id}`, { params: { id } }),
  },
  async render(visit) {
    const [stops, shadow, breakGlass] = await Promise.all([
      callApi<Listed<StopView>>(visit, 'GET /v1/stops'),
      callApi<Listed<WindowView>>(visit, 'GET /v1/shadow'),
      callApi<Listed<WindowView>>(visit, 'GET /v1/break-glass'),
    ])
    const content = (
      <>
        <ControlsHeading base={visit.base} tab="Stops and windows" />
        <Stops visit={visit} stops={stops.data} />
        <Windows visit={visit} windows={[...shadow.data, ...breakGlass.data]} />
      </>
    )
    return { title: 'Controls', content }
  },
}
