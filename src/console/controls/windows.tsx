// Shadow and break-glass windows.
import type { WindowView } from '../../core/wire/controls.ts'
import { knownNames, nameWarning } from '../../doors/known-names.ts'
import { isLive } from '../../tenancy/controls.ts'
import { callApi } from '../api.ts'
import type { ConsoleVisit, Done, Fields, FormHandler } from '../page.ts'
import { chosen, Form, Input, Select } from '../ui/forms.tsx'
import { Badge, Card, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'

const MAX_PAST_SHOWN = 5

const PATHS = { shadow: 'shadow', break_glass: 'break-glass' } as const
const NAMES = { shadow: 'Shadow', break_glass: 'Break-glass' } as const

function subjectOf({ kind, agent }: WindowView): string {
  return `${PATHS[kind]} window for ${agent ?? 'every agent'}`
}

async function open(visit: ConsoleVisit, form: Fields): Promise<Done> {
  const { agent, duration, reason, once } = form
  const body = { agent, duration, reason, idempotency_key: once }
  const window = await callApi<WindowView>(visit, `POST /v1/${chosen(PATHS, form, 'kind')}`, { body })
  const warning = agent && nameWarning(visit, await knownNames(visit), 'agent', agent)
  const said = `Opened a ${subjectOf(window)}.`
  return warning ? { said: `${said} ${warning}`, tone: 'warn' } : { said }
}

async function end(visit: ConsoleVisit, form: Fields): Promise<Done> {
  const endpoint = `DELETE /v1/${chosen(PATHS, form, 'kind')}/{id}` as const
  return { said: `The ${subjectOf(await callApi(visit, endpoint, { params: { id: form.id } }))} has ended.` }
}

export const windowForms: Record<string, FormHandler> = { open, end }

export function Windows({
  visit,
  windows,
  agents,
}: {
  visit: ConsoleVisit
  windows: WindowView[]
  agents: string[]
}): Html {
  const now = Date.now()
  const newestFirst = windows.toSorted((a, b) => b.starts_at.localeCompare(a.starts_at))
  const { live = [], past = [] } = Object.groupBy(newestFirst, (window) => (isLive(window, now) ? 'live' : 'past'))
  const rows = [...live, ...past.slice(0, MAX_PAST_SHOWN)].map((window) => {
    const { id, kind, agent, reason, by, starts_at, ends_at, ended_at } = window
    const isOver = !isLive(window, now)
    return [
      <Badge tone={isOver ? 'plain' : kind === 'shadow' ? 'info' : 'warn'}>{NAMES[kind]}</Badge>,
      agent ? <Code>{agent}</Code> : 'Every agent',
      <Text>{reason}</Text>,
      <Text>{by}</Text>,
      <Time at={starts_at} />,
      <Time at={ended_at ?? ends_at} />,
      isOver ? (
        <span class="muted">Ended</span>
      ) : (
        <Form visit={visit} intent="end" hidden={{ kind, id }}>
          <button type="submit" aria-label={`End now the ${subjectOf(window)}`}>
            End now
          </button>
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
        <Select label="Kind" name="kind" options={NAMES} />
        <Input label="Agent" name="agent" placeholder="Every agent" choices={agents} />
        <Input label="Length" name="duration" from={{ duration: '1h' }} placeholder="30m, 12h or 7d" required />
        <Input label="Reason to open it" name="reason" required />
        <button type="submit">Open a window</button>
      </Form>
    </Card>
  )
}
