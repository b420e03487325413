import { verifyBundle } from '../../core/verify/index.ts'
import type { StatusReport } from '../../core/wire/status.ts'
import { callApi } from '../api.ts'
import type { ConsoleVisit, Page } from '../page.ts'
import { number } from '../ui/format.ts'
import { Input } from '../ui/forms.tsx'
import { Icon } from '../ui/icons.tsx'
import { Card, Facts, Heading, Notice } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'
import { ReportView } from './report.tsx'

/** Bounds the work of one page view. A longer log is verified whole from a download. */
const MAX_RECORDS_CHECKED = 5000

function Downloads({ visit: { base, tenant } }: { visit: ConsoleVisit }): Html {
  return (
    <Card title="Download" lead="The whole log, unless you name a session.">
      <form class="pad stack" action={`${base}/evidence/bundle`}>
        <Input label="Session" name="session" from={{}} placeholder="Every session" />
        <label class="choice">
          <input type="checkbox" name="details" value="true" />
          With details, which name people
        </label>
        <button class="primary" type="submit">
          <Icon name="download" />
          Download the bundle
        </button>
        <div class="row even">
          <a class="button" href={`/t/${tenant.slug}/.well-known/jwks.json`} download="jwks.json">
            Public keys
          </a>
          <a class="button" href={`/t/${tenant.slug}/log/checkpoint`} download="checkpoint.txt">
            Checkpoint
          </a>
        </div>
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
    const query = isPart ? { from: String(log.size - MAX_RECORDS_CHECKED), to: String(log.size) } : {}
    const { body } = await callApi<Response>(visit, 'GET /v1/evidence', { query })
    const report = await verifyBundle(body ?? '', { keys: visit.tenant.keySet })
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
            This page covers the newest {number(MAX_RECORDS_CHECKED)} of {number(size)} records. For all of them, verify
            a download.
          </Notice>
        )}
        <div class="split">
          <ReportView report={report} base={visit.base} />
          <aside class="stack loose">
            <Downloads visit={visit} />
            <Card title="The log">
              <Facts of={{ Records: number(size), Root: <Code>{root}</Code> }} />
            </Card>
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
