// What has been used of each budget, and by whom.
import type { Page as Listed } from '../../core/wire/common.ts'
import type { BudgetUseView } from '../../core/wire/status.ts'
import { activityOf } from '../../objects/activity.ts'
import { sessionOf } from '../../objects/session.ts'
import { callApi } from '../api.ts'
import { type ConsoleVisit, withQuery } from '../page.ts'
import { money, number, several } from '../ui/format.ts'
import { Card, None, Table, Time } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'

const MAX_HOLDERS_SHOWN = 10
/** Each name costs a request or two to other objects. */
const MAX_HOLDERS_NAMED = 200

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

/** The meter knows sessions and principals only by pseudonyms. A session knows the names, until they are erased. */
async function holderOf({ env, tenant, base }: ConsoleVisit, holder: string): Promise<Html> {
  if (holder === 'tenant') return <>The whole tenant</>
  if (holder === 'principal:') return <>Calls for no principal</>
  const [kind = '', key = ''] = holder.split(/:(.*)/)
  const searchFor = (name: string): Html => (
    <span>
      <span class="muted">{kind}</span>{' '}
      <a href={withQuery(`${base}/activity`, { [kind]: name })}>
        <Text>{name}</Text>
      </a>
    </span>
  )
  if (kind === 'agent') return searchFor(key)
  const [locator] = kind === 'session' ? [key] : await activityOf(env, tenant.id).sessionsOf(key, 1)
  const names = locator === undefined ? {} : await sessionOf(env, tenant, locator).names()
  const name = kind === 'session' ? names.session : names.principal
  if (name !== undefined) return searchFor(name)
  if (kind === 'session') return <a href={`${base}/activity/sessions/${key}`}>A session with no name</a>
  return <span class="muted">A principal whose name is no longer kept</span>
}

export async function budgetsCard(visit: ConsoleVisit): Promise<Html> {
  const { data } = await callApi<Listed<BudgetUseView>>(visit, 'GET /v1/budgets', {
    query: { holders: MAX_HOLDERS_SHOWN },
  })
  const holders = [...new Set(data.map(({ holder }) => holder))].slice(0, MAX_HOLDERS_NAMED)
  const names = await Promise.all(holders.map((holder) => holderOf(visit, holder).catch(() => undefined)))
  const byBudget = Map.groupBy(data, ({ budget }) => budget)
  const rows = visit.tenant.config.budgets.flatMap(({ id, calls, amount = 0, currency = '' }) => {
    const unused = { used: 0, limit: calls ?? amount, unit: calls === undefined ? currency : 'calls' }
    return (
      byBudget
        .get(id)
        ?.map((use) => [
          <Code>{id}</Code>,
          names[holders.indexOf(use.holder)] ?? use.holder,
          <Use {...use} />,
          use.resets_at ? <Time at={use.resets_at} /> : 'Never',
        ]) ?? [[<Code>{id}</Code>, <span class="muted">Nobody yet</span>, <Use {...unused} />, '—']]
    )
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
