// Standing approvals: those that an admin has made to hold in all of an agent's sessions.
import type { ActionView } from '../../core/wire/action.ts'
import type { Page as Listed } from '../../core/wire/common.ts'
import type { StandingApprovalView } from '../../core/wire/remembered.ts'
import { callApi, mayCall } from '../api.ts'
import type { ConsoleVisit, Done, Fields, Page } from '../page.ts'
import { Form, Input } from '../ui/forms.tsx'
import { Card, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { ControlsHeading } from './tabs.tsx'

const PATH = '/controls/remembered'

async function listStanding(visit: ConsoleVisit): Promise<StandingApprovalView[]> {
  return (await callApi<Listed<StandingApprovalView>>(visit, 'GET /v1/remembered')).data
}

/** The handler of `MakeStanding`, on a page whose `id` is an action's. */
export async function makeStanding(visit: ConsoleVisit, { duration, reason }: Fields): Promise<Done> {
  const [action, next] = [visit.params.id, visit.base + PATH]
  if ((await listStanding(visit)).some((one) => one.action === action)) {
    const typed = reason ? ` Your reason was not kept: “${reason}”` : ''
    return { said: `That approval is already standing. Revoke it first to change it.${typed}`, tone: 'plain', next }
  }
  const { tool, agent } = await callApi<StandingApprovalView>(visit, 'POST /v1/remembered', {
    body: { action, duration, reason },
  })
  return { said: `The approval of ${tool} now stands for ${agent}.`, next }
}

export function MakeStanding({ visit, action }: { visit: ConsoleVisit; action: ActionView }): Html | null {
  const { approval, agent } = action
  if (approval?.status !== 'approved' || !approval.can_remember || !mayCall(visit.caller, 'POST /v1/remembered'))
    return null
  const lead = `The same rule will then not hold a call with the same targets and amount, in any session of ${agent}.`
  return (
    <Card title="Make this approval standing" lead={lead}>
      <Form visit={visit} intent="stand" class="add">
        <Input label="Length" name="duration" from={{ duration: '30d' }} required />
        <Input label="Reason" name="reason" placeholder="Say what the targets are: the list does not" />
        <button type="submit">Make it standing</button>
      </Form>
    </Card>
  )
}

async function revoke(visit: ConsoleVisit, { id }: Fields): Promise<Done> {
  if (!(await listStanding(visit)).some((one) => one.id === id))
    return { said: 'That standing approval has already ended.' }
  const { tool, agent } = await callApi<StandingApprovalView>(visit, 'DELETE /v1/remembered/{id}', { params: { id } })
  return { said: `Revoked the standing approval of ${tool} for ${agent}.` }
}

export const rememberedPage: Page = {
  path: PATH,
  needs: 'DELETE /v1/remembered/{id}',
  forms: { revoke },
  async render(visit) {
    const rows = (await listStanding(visit)).map(({ id, action, tool, agent, rules, reason, by, expires_at }) => [
      <a href={`${visit.base}/approvals/${action}`}>
        <Code>{tool}</Code>
      </a>,
      <Code>{agent}</Code>,
      rules.join(', '),
      <Text>{reason ?? '—'}</Text>,
      <Text>{by}</Text>,
      <Time at={expires_at} />,
      <Form visit={visit} intent="revoke" hidden={{ id }}>
        <button type="submit" aria-label={`Revoke the standing approval of ${tool} for ${agent}`}>
          Revoke
        </button>
      </Form>,
    ])
    const content = (
      <>
        <ControlsHeading base={visit.base} tab="Standing approvals" />
        <Card
          title="Standing approvals"
          lead="Each lets one agent repeat an approved call’s targets and amount without asking again."
        >
          {rows.length > 0 ? (
            <Table columns={['Approved call', 'Agent', 'Rules', 'Reason', 'By', 'Until', '']} rows={rows} />
          ) : (
            <None>There are none. To make one, open a call that a person has approved.</None>
          )}
        </Card>
      </>
    )
    return { title: 'Standing approvals', content }
  },
}
