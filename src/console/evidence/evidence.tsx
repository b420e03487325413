import * as z from 'zod'
import { validate } from '../../core/validate.ts'
import { verifyBundle } from '../../core/verify/index.ts'
import type { StatusReport } from '../../core/wire/status.ts'
import type { WitnessReport } from '../../core/wire/witnesses.ts'
import { callApi } from '../api.ts'
import { type ConsoleVisit, type Page, withQuery } from '../page.ts'
import { number } from '../ui/format.ts'
import { Input } from '../ui/forms.tsx'
import { Icon } from '../ui/icons.tsx'
import { Card, Facts, Heading, Notice, Pager } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'
import { ReportView } from './report.tsx'
import { WitnessCard } from './witnesses.tsx'

/** Bounds the work of one page view. A longer log is verified whole from a download. */
const MAX_RECORDS_CHECKED = 5000

function Downloads({ visit: { base } }: { visit: ConsoleVisit }): Html {
  return (
    <Card title="Download" lead="The whole log, unless you name a session.">
      <form class="pad stack" action={`${base}/evidence/archive`}>
        <Input label="Session" name="session" from={{}} placeholder="Every session" />
        <label class="choice">
          <input type="checkbox" name="details" value="true" />
          With details, which name people
        </label>
        <button class="primary" type="submit">
          <Icon name="download" />
          Download the evidence
        </button>
        <p class="hint">
          A ZIP of the bundle, the checkpoint that it ends at, and the public keys. Keep the checkpoint: a later bundle
          must continue it.
        </p>
      </form>
    </Card>
  )
}

export const evidencePage: Page = {
  path: '/evidence',
  needs: 'GET /v1/evidence',
  async render(visit) {
    const { log } = await callApi<StatusReport>(visit, 'GET /v1/status')
    const isPart = log.size > MAX_RECORDS_CHECKED
    const { to } = validate(
      z.object({ to: z.coerce.number().int().min(1).max(log.size).default(log.size) }),
      visit.query,
    )
    const from = Math.max(0, to - MAX_RECORDS_CHECKED)
    const query = isPart ? { from: String(from), to: String(to) } : {}
    const path = `${visit.base}/evidence`
    const pages = {
      'Newer records': to < log.size && withQuery(path, { to: Math.min(log.size, to + MAX_RECORDS_CHECKED) }),
      'Older records': from > 0 && withQuery(path, { to: from }),
    }
    const { body } = await callApi<Response>(visit, 'GET /v1/evidence', { query })
    const report = await verifyBundle(body ?? '', { keys: visit.tenant.keySet })
    const hasWitnesses = Boolean(visit.tenant.config.witnesses?.length)
    const witnessing = hasWitnesses && (await callApi<WitnessReport>(visit, 'GET /v1/witnesses'))
    const { size, root } = report.checkpoint ?? log
    const content = (
      <>
        <Heading
          title="Evidence"
          lead="The gateway has just verified its own log. To take nothing on trust, verify a download."
        >
          <a class="button" href={`${visit.base}/verify`}>
            Verify a bundle
          </a>
        </Heading>
        {log.forks > 0 && (
          <Notice tone="bad">
            Records that disagree with the log were offered to it. <code>GET /v1/evidence/forks</code> lists them.
          </Notice>
        )}
        {isPart && (
          <Notice tone="info">
            This page covers records {number(from + 1)} to {number(to)} of {number(size)}, and may miss a finding about
            a call that began before them. For all of them at once, verify a download.
          </Notice>
        )}
        {isPart && <Pager links={pages} />}
        <div class="split">
          <ReportView report={report} base={visit.base} />
          <aside class="stack loose">
            <Downloads visit={visit} />
            <Card title="The log">
              <Facts of={{ Records: number(size), Root: <Code>{root}</Code> }} />
            </Card>
            {witnessing && <WitnessCard report={witnessing} />}
          </aside>
        </div>
      </>
    )
    return { title: 'Evidence', content }
  },
}

export const bundleFile: Page = {
  path: '/evidence/bundle',
  needs: 'GET /v1/evidence',
  render: (visit) => callApi<Response>(visit, 'GET /v1/evidence', { query: visit.query }),
}
