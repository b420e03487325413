// One action: its classification, its rule and its receipt.
import type { DecisionEntry } from '../../core/evidence/record.ts'
import { type ActionPlace, parseActionId } from '../../core/ids.ts'
import type { Policy, Rule } from '../../core/policy/document.ts'
import { DIMENSION_NAMES, type Source } from '../../core/policy/vocabulary.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { callApi, mayCall } from '../api.ts'
import { leastTrustedFirst } from '../approvals/call-summary.tsx'
import { Votes } from '../approvals/votes.tsx'
import { stopReason } from '../controls/stop-reason.tsx'
import type { ConsoleVisit, Page } from '../page.ts'
import { label, money } from '../ui/format.ts'
import { Icon } from '../ui/icons.tsx'
import { Back, Card, Facts, Heading, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { countedAs, RanAnywayBadge, StatusMark, VERDICT_WORDS, VerdictBadge } from '../ui/words.tsx'
import { EndingNotices } from './ending.tsx'
import { linksOf } from './links.ts'
import { type Decided, describeActions, readDecided } from './records.ts'
import { Kept, Sources, withheld } from './story.tsx'

const SOURCES: Record<Source, string> = {
  declared: 'Measured in the call, or stated for it',
  catalogued: 'The catalogue',
  derived: 'The tool’s name',
  inferred: 'A model’s claim',
  unknown: 'Nothing says',
}

interface Shown {
  visit: ConsoleVisit
  action: ActionView
  decision?: DecisionEntry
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

function conditionOf({ match }: Rule, name: string, value: unknown): string {
  if (name === 'amount_over')
    return (match.currency ?? [undefined]).map((one) => money(Number(value), one)).join(' or ')
  return Array.isArray(value) ? value.join(', ') : JSON.stringify(value)
}

function Ruling({ visit, action, decision, rule }: Shown & { rule?: Rule }): Html {
  const { refusal, transform, pending, narrows } = action
  const json = (value: unknown): Html | false => value !== undefined && <Code>{JSON.stringify(value)}</Code>
  const overruled =
    decision && decision.verdict !== action.verdict
      ? `. It alone said ${VERDICT_WORDS[decision.verdict].text.toLowerCase()}.`
      : ''
  const facts = {
    Reason: <Text>{action.reason}</Text>,
    [action.executed_against_verdict ? 'Refused by' : 'Kept from running by']:
      refusal && `${label(refusal.by)} (${refusal.rule ?? refusal.code})`,
    'Policy’s rule': decision && `${decision.rule}${rule ? `, from the ${rule.layer}` : ''}${overruled}`,
    Matches:
      rule &&
      Object.entries(rule.match).map(([name, value]) => (
        <p>
          <Code>{`${name}: ${conditionOf(rule, name, value)}`}</Code>
        </p>
      )),
    When: rule?.when && <Code>{rule.when}</Code>,
    'Change asked for': json(transform),
    'Waits for': json(pending),
    Narrows: narrows && <a href={linksOf(visit).action(narrows.action)}>An earlier call, under {narrows.rule}</a>,
    Window: decision?.inputs.window && label(decision.inputs.window.kind),
    Policy: decision && <Code>{decision.policy}</Code>,
  }
  return (
    <Card title="Rule" aside={<Code>{action.rule}</Code>}>
      <Facts of={facts} />
    </Card>
  )
}

/** `action.args` are an admin's to read while the call is held. */
function Story({ visit, action, decided }: Shown & { decided: Decided }): Html {
  const { args, anchors = [], origin } = action
  const kept = args ? { args, anchors: leastTrustedFirst(anchors) } : action.kept
  const missing = !['ALLOW', 'ADVISORY'].includes(countedAs(action)) && withheld(decided, kept)
  return (
    <>
      {(origin || missing) && (
        <Card title={origin ? 'Where its addresses came from' : 'Targets and arguments'}>
          <div class="pad stack tight">
            <Sources decided={decided} href={linksOf(visit).timeline} />
            {missing && <p class="hint">{missing}</p>}
          </div>
        </Card>
      )}
      {kept && <Kept kept={kept} isReduced={decided.body.door === 'heron'} />}
    </>
  )
}

function Classified({ action, decision }: Omit<Shown, 'visit'>): Html {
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

function Course({ visit, action }: Shown): Html {
  const { base, caller } = visit
  const { id, session, approval, released_at, ended_at, amendments } = action
  const facts = {
    Agent: action.agent,
    Session: <a href={linksOf(visit).timeline(id)}>{session ? <Text>{session}</Text> : 'Open its timeline'}</a>,
    Mode: label(action.mode),
    Decided: <Time at={action.created_at} />,
    Released: released_at && <Time at={released_at} />,
    Ended: ended_at && <Time at={ended_at} />,
    'Reported later':
      amendments?.flatMap(({ outcome, read_back }) => (read_back ? [] : label(outcome))).join(', ') || undefined,
    'Read back': action.read_back && label(action.read_back.verdict),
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
    const { locator, position: place } = parseActionId(action.id) as ActionPlace
    const [decided, [described], stop] = await Promise.all([
      readDecided(visit, action.id),
      describeActions(visit, locator, [place]),
      stopReason(visit, action),
    ])
    const decision = decided?.body
    const rule = decision && (await readRule(visit, decision))
    const { kid, position, head, signature } = action.receipt
    const download = (
      <a class="button" href={`${visit.base}/activity/actions/${action.id}/receipt?dated=true`}>
        <Icon name="download" />
        Download
      </a>
    )
    const content = (
      <>
        <Back href={linksOf(visit).list}>Activity</Back>
        <Heading title={<Code>{action.tool}</Code>} lead={<Code>{action.id}</Code>}>
          <VerdictBadge verdict={action.verdict} effect={action.effect} />
          <StatusMark status={action.status} />
          {action.executed_against_verdict && <RanAnywayBadge />}
        </Heading>
        <EndingNotices action={described ?? action} />
        {stop}
        <div class="split">
          <div class="stack loose">
            <Ruling visit={visit} action={action} decision={decision} rule={rule} />
            {decided && <Story visit={visit} action={action} decided={decided} />}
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
    const { id, receipt, created_at, released_at, ended_at, amendments, approval } = await readAction(visit)
    // A receipt has no time of its own. With its action's, the verifier can tell whether a bundle should hold it.
    const votes = approval?.votes.map(({ at }) => ({ at }))
    const dated = { id, created_at, released_at, ended_at, amendments, approval: votes && { votes }, receipt }
    const headers = { 'content-disposition': `attachment; filename="${id}.receipt.json"`, 'cache-control': 'no-store' }
    return Response.json(visit.query.dated ? dated : receipt, { headers })
  },
}
