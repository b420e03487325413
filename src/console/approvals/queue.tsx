// The calls that wait. Nobody answers from here, since a summary leaves things out.
import type { ActionView } from '../../core/wire/action.ts'
import type { Page as Listed } from '../../core/wire/common.ts'
import { callApi } from '../api.ts'
import { type Page, withQuery } from '../page.ts'
import { span } from '../ui/format.ts'
import { Icon } from '../ui/icons.tsx'
import { Empty, Heading, Pager } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { OriginMark } from '../ui/words.tsx'
import { CallSummary, leastTrustedFirst } from './call-summary.tsx'

const MAX_PREVIEW_CHARS = 80

function Waiting({ base, action }: { base: string; action: ActionView }): Html {
  const { id, reason, approval, anchors } = action
  const [anchor] = leastTrustedFirst(anchors)
  const { votes = [], quorum = 1, expires_at = '' } = approval ?? {}
  return (
    <li>
      <a class="waiting" href={`${base}/approvals/${id}`}>
        <div class="stack tight">
          <h2>
            <CallSummary action={action} />
          </h2>
          <p class="muted">
            <Text>{reason}</Text>
          </p>
          {anchor && anchor.value.length <= MAX_PREVIEW_CHARS && (
            <p class="row">
              <Code>{anchor.value}</Code>
              <OriginMark origin={anchor.origin} tool={anchor.first_seen_in} />
            </p>
          )}
        </div>
        <small>
          <span>Expires in {span(Date.parse(expires_at) - Date.now())}</span>
          {quorum > 1 && <span>{`${votes.length} of ${quorum} approvals`}</span>}
        </small>
        <Icon name="next" />
      </a>
    </li>
  )
}

export const queuePage: Page = {
  path: '/approvals',
  needs: 'GET /v1/approvals',
  async render(visit) {
    const { cursor } = visit.query
    const path = `${visit.base}/approvals`
    const { data, next_cursor } = await callApi<Listed<ActionView>>(visit, 'GET /v1/approvals', { query: { cursor } })
    const content = (
      <>
        <Heading title="Approvals" lead="Calls that are held until a person answers, newest first.">
          <a class="button" href={path}>
            Refresh
          </a>
        </Heading>
        <section class="card">
          <ul class="rows flush">
            {data.map((action) => (
              <Waiting base={visit.base} action={action} />
            ))}
          </ul>
          {data.length === 0 && (
            <Empty icon="inbox" title={next_cursor ? 'None of these is for you' : 'Nothing is waiting'}>
              <p>
                {next_cursor
                  ? 'The calls on this page wait for other approvers. Older ones may be yours.'
                  : 'When a rule holds an agent’s call, it appears here and does not run until someone approves it.'}
              </p>
            </Empty>
          )}
        </section>
        <Pager links={{ Newest: cursor && path, Older: next_cursor && withQuery(path, { cursor: next_cursor }) }} />
      </>
    )
    return { title: 'Approvals', content }
  },
}
