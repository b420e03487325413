// Every revision of the tenant file, what each changed, and the way back to one.
import type { Page as Listed } from '../../core/wire/common.ts'
import type { Revision, WholeRevision } from '../../core/wire/config.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { callApi } from '../api.ts'
import { type ConsoleVisit, type Page, withQuery } from '../page.ts'
import { Form } from '../ui/forms.tsx'
import { Back, Badge, Card, Heading, Pager, Table, Time } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'
import { Changes, inForce, PolicyHeading } from './parts.tsx'

export async function revisionInForce(visit: ConsoleVisit): Promise<number> {
  const { data } = await callApi<Listed<Revision>>(visit, 'GET /v1/config/history', { query: { limit: 1 } })
  return data[0]?.revision ?? 1
}

function read(visit: ConsoleVisit, revision: number | string | undefined): Promise<WholeRevision> {
  return callApi(visit, 'GET /v1/config/history/{revision}', { params: { revision } })
}

function how({ restores, promotes, moved_to }: Revision): string {
  if (moved_to) return `Moved to ${moved_to}`
  return restores ? `Rolled back to revision ${restores}` : promotes ? 'Promoted from a candidate' : 'Applied'
}

function Author({ by }: Pick<Revision, 'by'>): Html {
  return (
    <Text>{by ? (by.name === by.role ? by.name : `${by.name} (${by.role})`) : 'someone, before history was kept'}</Text>
  )
}

export const historyPage: Page = {
  path: '/policy/history',
  needs: 'GET /v1/config/history',
  async render(visit) {
    const { cursor } = visit.query
    const path = `${visit.base}/policy/history`
    const { data, next_cursor } = await callApi<Listed<Revision>>(visit, 'GET /v1/config/history', {
      query: { cursor },
    })
    const rows = data.map((one, at) => [
      <span>
        <a href={`${path}/${one.revision}`}>Revision {one.revision}</a>{' '}
        {at === 0 && !cursor && <Badge tone="good">In force</Badge>}
      </span>,
      how(one),
      <Author by={one.by} />,
      one.at ? <Time at={one.at} /> : '—',
    ])
    const content = (
      <>
        <PolicyHeading base={visit.base} tab="History" />
        <Card title="Revisions" lead="Open one to see what it changed, or to go back to it.">
          <Table columns={['Revision', 'How', 'By', 'When']} rows={rows} />
        </Card>
        <Pager links={{ Newest: cursor && path, Older: next_cursor && withQuery(path, { cursor: next_cursor }) }} />
      </>
    )
    return { title: 'History', content }
  },
}

export const revisionPage: Page = {
  path: '/policy/history/:revision',
  needs: 'POST /v1/config/rollback',
  forms: {
    async rollback(visit, { replaces }) {
      const body = { revision: Number(visit.params.revision), replaces: Number(replaces) }
      const written = await callApi<ConfigWritten>(visit, 'POST /v1/config/rollback', { body })
      return inForce(written, `The file of revision ${body.revision}`, visit.base)
    },
  },
  async render(visit) {
    const [shown, newest] = await Promise.all([read(visit, visit.params.revision), revisionInForce(visit)])
    const { revision, file, by, at } = shown
    const [before, present] = await Promise.all([
      revision > 1 ? read(visit, revision - 1) : undefined,
      revision < newest ? read(visit, newest) : undefined,
    ])
    const title = `Revision ${revision}`
    const lead = (
      <>
        {how(shown)} by <Author by={by} /> {at && <Time at={at} />}
      </>
    )
    const content = (
      <>
        <Back href={`${visit.base}/policy/history`}>History</Back>
        <Heading title={title} lead={lead}>
          {!present && <Badge tone="good">In force</Badge>}
        </Heading>
        <Card title="What it changed">
          <Changes before={before?.file ?? {}} after={file} />
        </Card>
        {present && (
          <Card title="Going back to it" lead={`What would change in revision ${newest}, which is in force.`}>
            <Changes before={present.file} after={file} />
            <Form visit={visit} intent="rollback" hidden={{ replaces: String(newest) }} class="add">
              <button type="submit">Roll back to revision {revision}</button>
            </Form>
          </Card>
        )}
      </>
    )
    return { title, content }
  },
}
