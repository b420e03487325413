// One action: its classification, its rule and its receipt.
import type { DecisionEntry } from '../../core/evidence/record.ts'

import type { Policy, Rule } from '../../core/policy/document.ts'
import { DIMENSION_NAMES, type Source } from '../../core/policy/vocabulary.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { callApi, mayCall } from '../api.ts'
import { Votes } from '../approvals/votes.tsx'
import { stopReason } from '../controls/stop-reason.tsx'
import type { ConsoleVisit, Page } from '../page.ts'
import { label, money } from '../ui/format.ts'
import { Icon } from '../ui/icons.tsx'
import { Back, Card, Facts, Heading, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { OriginMark, StatusMark, VerdictBadge } from '../ui/words.tsx'
import { readDecision } from './records.tsx'
import { timelinePath } from './session.tsx'

const SOURCES: Record<Source, string> = {
  declared: 'Measured in the call, or stated for it',
  catalogued: 'The catalogue',
  derived: 'The tool’s name',
  inferred: 'A model’s claim',
  unknown: 'Nothing says',
}

function readAction(visit: ConsoleVisit): Promise<ActionView> {
  return callApi(visit, 'GET /v1/actions/{id}', { params: { id: visit.params.id } })
}

/** The rule as it stood then, which the present policy may no longer have. */
async function readRule({ env, tenant }: ConsoleVisit, { policy, rule }: DecisionEntry): Promise<Rule | undefined> {
  if (policy === tenant.policy.hash) return tenant.policy.rules.get(rule)
  const text = await tenantObject(env, tenant.id).document(policy)
  return text ? (JSON.parse(text) as Policy).rules.find(({ id }) => id === rule) : undefined
}

function Ruling({ action, decision, rule }: { action: ActionView; decision?: DecisionEntry; rule?: Rule }): Html {
  const { refusal, transform, pending, narrows } = action
  const json = (value: unknown): Html | false => value !== undefined && <Code>{JSON.stringify(value)}</Code>
  const facts = {
    Reason: <Text>{action.reason}</Text>,
    'Kept from running by': refusal && `${label(refusal.by)} (${refusal.rule ?? refusal.code})`,
    'Policy’s rule': decision && `${decision.rule}${rule ? `, from the ${rule.layer}` : ''}`,
    Matches: Object.entries(rule?.match ?? {}).map(([name, value]) => (
      <p>
        <Code>{`${name}: ${Array.isArray(value) ? value.join(', ') : JSON.stringify(value)}`}</Code>
      </p>
    )),
    When: rule?.when && <Code>{rule.when}</Code>,
    'Change asked for': json(transform),
    'Waits for': json(pending),
    Narrows: narrows && <a href={narrows.action}>An earlier call, under {narrows.rule}</a>,
    Window: decision?.inputs.window && label(decision.inputs.window.kind),
    Policy: decision && <Code>{decision.policy}</Code>,
  }
  return (
    <Card title="Rule" aside={<Code>{action.rule}</Code>}>
      <Facts of={facts} />
    </Card>
  )
}

function Classified({ action, decision }: { action: ActionView; decision?: DecisionEntry }): Html {
  const { signals: { amount, recipient_count, record_count } = {}, currency } = decision?.inputs ?? {}
  const rows = DIMENSION_NAMES.map((name) => {
    const { value, source } = action.classification[name]
    return [
      label(name),
      <strong class={value === 'unknown' ? 'muted' : ''}>{label(value)}</strong>,
      <span class="muted">{SOURCES[source]}</span>,
    ]
  })
  const measured = {
    'Least trusted address': action.origin && <OriginMark origin={action.origin} />,
    Amount: decision?.inputs.amount_unreadable ? 'Unreadable' : amount !== undefined && money(amount, currency),
    Recipients: recipient_count,
    Records: record_count,
  }
  return (
    <Card title="Classification">
      <Table columns={['Dimension', 'Value', 'Known from']} rows={rows} flowing />
      <Facts of={measured} />
    </Card>
  )
}

function Course({ visit: { base, caller }, action }: { visit: ConsoleVisit; action: ActionView }): Html {
  const { id, session, approval, released_at, ended_at, amendments } = action
  const facts = {
    Agent: action.agent,
    Session: <a href={timelinePath(base, id)}>{session ? <Text>{session}</Text> : 'Open its timeline'}</a>,
    Mode: label(action.mode),
    Decided: <Time at={action.created_at} />,
    Released: released_at && <Time at={released_at} />,
    Ended: ended_at && <Time at={ended_at} />,
    'Reported later': amendments?.map(({ outcome }) => label(outcome)).join(', '),
  }
  return (
    <aside class="stack loose">
      <Card title="Course">
        <Facts of={facts} />
      </Card>
      {approval && (
        <Card
          title="Approval"
          aside={mayCall(caller, 'GET /v1/approvals') && <a href={`${base}/approvals/${id}`}>Open</a>}
        >
          {approval.votes.length > 0 ? <Votes votes={approval.votes} /> : <None>Nobody has answered.</None>}
        </Card>
      )}
    </aside>
  )
}

export const actionPage: Page = {
  path: '/activity/actions/:id',
  needs: 'GET /v1/evidence',
  async render(visit) {
    const action = await readAction(visit)
    const decision = await readDecision(visit, action.id)
    const rule = decision && (await readRule(visit, decision))
    const { kid, position, head, signature } = action.receipt
    const download = (
      <a class="button" href={`${visit.base}/activity/actions/${action.id}/receipt`}>
        <Icon name="download" />
        Download
      </a>
    )
    const content = (
      <>
        <Back href={`${visit.base}/activity`}>Activity</Back>
        <Heading title={<Code>{action.tool}</Code>} lead={<Code>{action.id}</Code>}>
          <VerdictBadge verdict={action.verdict} effect={action.effect} />
          <StatusMark status={action.status} />
        </Heading>
        {await stopReason(visit, action)}
        <div class="split">
          <div class="stack loose">
            <Ruling action={action} decision={decision} rule={rule} />
            <Classified action={action} decision={decision} />
            <Card title="Receipt" lead="It signs this session’s chain up to the action’s last record." aside={download}>
              <Facts
                of={{
                  Position: position,
                  'Chain head': <Code>{head}</Code>,
                  Key: <Code>{kid}</Code>,
                  Signature: <Code>{signature}</Code>,
                }}
              />
            </Card>
          </div>
          <Course visit={visit} action={action} />
        </div>
      </>
    )
    return { title: action.tool, content }
  },
}

export const receiptFile: Page = {
  path: '/activity/actions/:id/receipt',
  needs: 'GET /v1/evidence',
  async render(visit) {
    const { id, receipt } = await readAction(visit)
    const headers = { 'content-disposition': `attachment; filename="${id}.receipt.json"`, 'cache-control': 'no-store' }
    return Response.json(receipt, { headers })
  },
}
