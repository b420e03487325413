// The rules in force: what matches nothing, when each last matched, and what the monitored ones would have done.
import { faultText } from '../../core/validate.ts'
import type { Comparison, Review } from '../../core/wire/config.ts'
import { callApi } from '../api.ts'
import type { Page } from '../page.ts'
import { label, number } from '../ui/format.ts'
import { Badge, Card, None, Notice, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { VerdictBadge } from '../ui/words.tsx'
import { Compared, DIFFERENCES_PER_PAGE, PolicyHeading } from './parts.tsx'

function Rules({ rules }: Pick<Review, 'rules'>): Html {
  const rows = rules.map(({ id, layer, verdict, mode, tools, last_matched_at }) => [
    <Code>{id}</Code>,
    <span>
      <VerdictBadge verdict={verdict} effect="enforced" /> {mode === 'monitor' && <Badge tone="plain">Monitored</Badge>}
    </span>,
    label(layer),
    tools === 0 ? <Badge tone="warn">None known</Badge> : tools === null ? 'Any' : number(tools),
    last_matched_at ? <Time at={last_matched_at} /> : <span class="muted">Never</span>,
  ])
  return (
    <Card title="Rules" lead="Of the rules that match a call, the strictest decides. A monitored rule decides nothing.">
      {rows.length > 0 ? (
        <Table columns={['Rule', 'Verdict', 'From', 'Tools', 'Last matched']} rows={rows} />
      ) : (
        <None>The policy has no rules.</None>
      )}
    </Card>
  )
}

export const rulesPage: Page = {
  path: '/policy',
  needs: 'GET /v1/config/check',
  async render(visit) {
    const { base, tenant } = visit
    const { cursor } = visit.query
    const query = { cursor, limit: DIFFERENCES_PER_PAGE }
    const [{ warnings, unlisted, rules }, monitored] = await Promise.all([
      callApi<Review>(visit, 'GET /v1/config/check'),
      tenant.policy.document.monitored && callApi<Comparison>(visit, 'GET /v1/config/monitor', { query }),
    ])
    const title = 'Monitored rules, in the last seven days'
    const content = (
      <>
        <PolicyHeading base={base} tab="Rules" />
        {unlisted.map((upstream) => (
          <Notice tone="info">
            The tools of <Code>{upstream}</Code> could not be listed, so their names were not checked.
          </Notice>
        ))}
        {warnings.map((warning) => (
          <Notice tone="warn">
            <Text>{faultText(warning)}</Text>
          </Notice>
        ))}
        {monitored && (
          <Compared title={title} base={base} path={`${base}/policy`} cursor={cursor} comparison={monitored} />
        )}
        <Rules rules={rules} />
      </>
    )
    return { title: 'Rules', content }
  },
}
