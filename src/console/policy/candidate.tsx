// The candidate: what it changes, how it has judged real calls, and promoting or dropping it.
import { EgretError } from '../../core/errors.ts'
import type { CandidateView, WholeRevision } from '../../core/wire/config.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import { callApi } from '../api.ts'
import type { ConsoleVisit, Page } from '../page.ts'
import { Form } from '../ui/forms.tsx'
import { Card, Empty, Notice, Time } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'
import { revisionInForce } from './history.tsx'
import { Changes, Compared, DIFFERENCES_PER_PAGE, inForce, PolicyHeading } from './parts.tsx'

function unlessAbsent(error: unknown): undefined {
  if (error instanceof EgretError && error.code === 'candidate_not_found') return undefined
  throw error
}

async function candidateCards(visit: ConsoleVisit, candidate: CandidateView): Promise<Html> {
  const { base } = visit
  const { id, by, created_at, outdated } = candidate
  const params = { revision: await revisionInForce(visit) }
  const { file } = await callApi<WholeRevision>(visit, 'GET /v1/config/history/{revision}', { params })
  const lead = (
    <>
      Proposed by <Text>{by}</Text> on <Time at={created_at} />. It judges each call, and enforces nothing.
    </>
  )
  const path = `${base}/policy/candidate`
  return (
    <>
      {outdated && (
        <Notice tone="warn">
          The file in force has changed since this candidate was proposed. To promote it, propose it again.
        </Notice>
      )}
      <Card title="What it changes" lead={lead}>
        <Changes before={file} after={candidate.file} />
        <div class="add">
          {!outdated && (
            <Form visit={visit} intent="promote" hidden={{ id }}>
              <button type="submit">Promote it</button>
            </Form>
          )}
          <Form visit={visit} intent="drop" hidden={{ id }}>
            <button type="submit">Drop it</button>
          </Form>
        </div>
      </Card>
      <Compared title="Differences" base={base} path={path} cursor={visit.query.cursor} comparison={candidate} />
    </>
  )
}

export const candidatePage: Page = {
  path: '/policy/candidate',
  needs: 'GET /v1/config/candidate',
  forms: {
    async promote(visit, { id = '' }) {
      const written = await callApi<ConfigWritten>(visit, 'POST /v1/config/candidate/promote', { body: { id } })
      return inForce(written, 'The candidate', visit.base)
    },
    async drop(visit, { id = '' }) {
      await callApi(visit, 'DELETE /v1/config/candidate', { query: { id } })
      return { said: 'Dropped the candidate. The file in force is unchanged.' }
    },
  },
  async render(visit) {
    const query = { cursor: visit.query.cursor, limit: DIFFERENCES_PER_PAGE }
    const candidate = await callApi<CandidateView>(visit, 'GET /v1/config/candidate', { query }).catch(unlessAbsent)
    const content = (
      <>
        <PolicyHeading base={visit.base} tab="Candidate" />
        {candidate ? (
          await candidateCards(visit, candidate)
        ) : (
          <section class="card">
            <Empty icon="file" title="There is no candidate">
              <p>
                A candidate is a tenant file that judges each call beside the one in force, and enforces nothing.
                Propose one with <code>egret config candidate put</code>.
              </p>
            </Empty>
          </section>
        )}
      </>
    )
    return { title: 'Candidate', content }
  },
}
