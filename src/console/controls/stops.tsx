// Stops, and the page that they share with windows.
import type { Page as Listed } from '../../core/wire/common.ts'
import type { StopView, WindowView } from '../../core/wire/controls.ts'
import { type KnownNames, knownNames, nameWarning } from '../../doors/known-names.ts'
import { callApi } from '../api.ts'
import type { ConsoleVisit, Done, Fields, Page } from '../page.ts'
import { label } from '../ui/format.ts'
import { chosen, Form, Input, refusalOf, Select } from '../ui/forms.tsx'
import { Badge, Card, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { ControlsHeading } from './tabs.tsx'
import { Windows, windowForms } from './windows.tsx'

const MAX_CHOICES = 2000
const MAX_REASON_CHARS = 500

const PATHS = { agent: 'agents/{name+}', tool: 'tools/{name+}', tenant: 'tenant' } as const

function subjectOf({ scope, name }: Fields): string {
  return scope === 'tenant' ? 'the whole tenant' : `the ${scope} ${name}`
}

async function stop(visit: ConsoleVisit, form: Fields): Promise<Done> {
  const { scope, name, reason } = form
  const wasStopped = visit.tenant.stops.some(
    (one) => one.scope === scope && (one.scope === 'tenant' || one.name === name),
  )
  const input = { params: { name }, body: { reason } }
  const { warning } = await callApi<StopView>(visit, `PUT /v1/stops/${chosen(PATHS, form, 'scope')}`, input)
  const again = `There was already a stop on ${subjectOf(form)}.${reason ? ' It now has your reason.' : ''}`
  const said = wasStopped ? again : `Stopped ${subjectOf(form)}.`
  return warning ? { said: `${said} ${warning}`, tone: 'warn' } : { said }
}

async function lift(visit: ConsoleVisit, form: Fields): Promise<Done> {
  const endpoint = `DELETE /v1/stops/${chosen(PATHS, form, 'scope')}` as const
  const { lifted } = await callApi<{ lifted: boolean }>(visit, endpoint, { params: { name: form.name } })
  return { said: `The stop on ${subjectOf(form)} ${lifted ? 'is lifted' : 'had already been lifted'}.` }
}

function Stops({ visit, stops, known }: { visit: ConsoleVisit; stops: StopView[]; known: KnownNames }): Html {
  const rows = stops.map(({ scope, name = '', reason, by, at }) => {
    const warning = scope !== 'tenant' && nameWarning(visit, known, scope, name)
    return [
      <div>
        <Badge tone={warning ? 'warn' : 'bad'}>{label(scope)}</Badge> {name && <Code>{name}</Code>}
        {warning && <p class="caution warn">{warning}</p>}
      </div>,
      <Text>{reason ?? '—'}</Text>,
      <Text>{by}</Text>,
      <Time at={at} />,
      <Form visit={visit} intent="lift" hidden={{ scope, name }}>
        <button type="submit" aria-label={`Lift the stop on ${name || 'the tenant'}`}>
          Lift
        </button>
      </Form>,
    ]
  })
  const choices = [...new Set([...known.agent, ...known.tool])].slice(0, MAX_CHOICES)
  return (
    <Card title="Stops" lead="A stop refuses every call that it covers, whatever the policy or a person says.">
      {rows.length > 0 ? (
        <Table columns={['Stopped', 'Reason', 'By', 'Since', '']} rows={rows} />
      ) : (
        <None>Nothing is stopped.</None>
      )}
      <Form visit={visit} intent="stop" class="add">
        <Select label="Stop" name="scope" options={{ agent: 'An agent', tool: 'A tool' }} />
        <Input label="Name" name="name" choices={choices} required />
        <Input label="Reason" name="reason" placeholder="Optional" maxlength={MAX_REASON_CHARS} />
        <button class="danger" type="submit">
          Stop it
        </button>
      </Form>
      {!stops.some(({ scope }) => scope === 'tenant') && (
        <details open={refusalOf(visit, 'stop-tenant') !== undefined}>
          <summary>Stop the whole tenant</summary>
          <Form visit={visit} intent="stop-tenant" hidden={{ scope: 'tenant' }} class="add">
            <Input
              label="Reason to stop every agent"
              name="reason"
              placeholder="Optional"
              maxlength={MAX_REASON_CHARS}
            />
            <button class="danger" type="submit">
              Stop every call
            </button>
          </Form>
        </details>
      )}
    </Card>
  )
}

export const stopsPage: Page = {
  path: '/controls',
  needs: 'PUT /v1/stops/tenant',
  forms: { stop, 'stop-tenant': stop, lift, ...windowForms },
  async render(visit) {
    const [stops, shadow, breakGlass, known] = await Promise.all([
      callApi<Listed<StopView>>(visit, 'GET /v1/stops'),
      callApi<Listed<WindowView>>(visit, 'GET /v1/shadow'),
      callApi<Listed<WindowView>>(visit, 'GET /v1/break-glass'),
      knownNames(visit),
    ])
    const content = (
      <>
        <ControlsHeading base={visit.base} tab="Stops and windows" />
        <Stops visit={visit} stops={stops.data} known={known} />
        <Windows
          visit={visit}
          windows={[...shadow.data, ...breakGlass.data]}
          agents={known.agent.slice(0, MAX_CHOICES)}
        />
      </>
    )
    return { title: 'Controls', content }
  },
}
