// The upstreams' tools, and definitions that have changed since they were pinned.
import { diffWordsWithSpace } from 'diff'
import type { Page as Listed } from '../../core/wire/common.ts'
import type { ToolChange, ToolPage, ToolView } from '../../core/wire/tools.ts'
import { callApi } from '../api.ts'
import { type ConsoleVisit, type Page, withQuery } from '../page.ts'
import { label, number } from '../ui/format.ts'
import { Form } from '../ui/forms.tsx'
import { Card, Empty, Notice, Pager, Table } from '../ui/parts.tsx'
import { Code, type Html, Text } from '../ui/text.tsx'
import { ControlsHeading } from './tabs.tsx'

const MAX_CHANGES_SHOWN = 20
const MAX_SUMMARY_CHARS = 120
/** Comparing costs the product of length and edits. Past these, both texts are shown whole with nothing marked. */
const DIFF_LIMITS = { chars: 20_000, edits: 300 }

const COLUMNS = ['operation', 'data_class', 'destination', 'reversibility'] as const

function textOf(member: unknown): string {
  return typeof member === 'string' ? member : (JSON.stringify(member, null, 2) ?? '')
}

function Difference({ name, before, after }: { name: string; before: string; after: string }): Html {
  const isShort = before.length + after.length <= DIFF_LIMITS.chars
  const parts = isShort && diffWordsWithSpace(before, after, { maxEditLength: DIFF_LIMITS.edits })
  const side = (whole: string, Changed: 'del' | 'ins'): Html | Html[] => {
    if (!parts) return <Text>{whole}</Text>
    return parts
      .filter(({ added, removed }) => !(Changed === 'del' ? added : removed))
      .map(({ value, added, removed }) => {
        const text = <Text>{value}</Text>
        return added || removed ? <Changed>{text}</Changed> : text
      })
  }
  return (
    <div class="difference">
      <div>
        <small>
          Pinned <Code>{name}</Code>
        </small>
        <div class="verbatim">{side(before, 'del')}</div>
      </div>
      <div>
        <small>
          New <Code>{name}</Code>
        </small>
        <div class="verbatim">{side(after, 'ins')}</div>
      </div>
    </div>
  )
}

function Change({
  visit,
  change: { tool, members, pinned, changed },
}: {
  visit: ConsoleVisit
  change: ToolChange
}): Html {
  return (
    <Card
      title={
        <>
          <Code>{tool}</Code> has changed
        </>
      }
      lead="A model obeys this text. The tool cannot be called until you accept it."
    >
      {members.map((name) => (
        <Difference name={name} before={textOf(pinned.definition[name])} after={textOf(changed.definition[name])} />
      ))}
      <Form visit={visit} intent="accept" hidden={{ tool, hash: changed.hash }} class="add">
        <button type="submit" aria-label={`Accept the new definition of ${tool}`}>
          Accept the new definition
        </button>
      </Form>
    </Card>
  )
}

function Description({ text = '' }: { text?: string }): Html {
  if (text.length <= MAX_SUMMARY_CHARS) {
    return (
      <p class="hint">
        <Text>{text}</Text>
      </p>
    )
  }
  return (
    <details class="hint">
      <summary>
        <Text>{text.slice(0, MAX_SUMMARY_CHARS).toWellFormed()}</Text>…
      </summary>
      <div class="verbatim">
        <Text>{text}</Text>
      </div>
    </details>
  )
}

function Tools({ tools }: { tools: ToolView[] }): Html {
  const rows = tools.map(({ name, description, classification }) => [
    <div class="tool">
      <strong>
        <Code>{name}</Code>
      </strong>
      <Description text={description} />
    </div>,
    ...COLUMNS.map((dimension) => {
      const { value, source } = classification[dimension]
      if (value === 'unknown') return <span class="muted">Unknown</span>
      return (
        <span class="sourced">
          {label(value)} <small>{source === 'derived' ? 'by its name' : source}</small>
        </span>
      )
    }),
  ])
  return (
    <Card
      title="Tools"
      lead="Classified by the catalogue and by name; a call’s arguments add to it. Tools that are always denied are left out."
    >
      {rows.length > 0 ? (
        <Table columns={['Tool', ...COLUMNS.map(label)]} rows={rows} />
      ) : (
        <Empty icon="sliders" title="No tools to list">
          <p>
            Tools come from the <code>upstreams</code> of the tenant file. Those that callers run themselves appear only
            under Activity.
          </p>
        </Empty>
      )}
    </Card>
  )
}

export const toolsPage: Page = {
  path: '/controls/tools',
  needs: 'GET /v1/tools/changes',
  forms: {
    async accept(visit, { tool = '', hash }) {
      await callApi(visit, 'POST /v1/tools/changes/accept', { body: { tools: { [tool]: hash } } })
      return { said: `Accepted the new definition of ${tool}. It can be called again.` }
    },
  },
  async render(visit) {
    const { cursor } = visit.query
    const path = `${visit.base}/controls/tools`
    const changes = cursor ? [] : (await callApi<Listed<ToolChange>>(visit, 'GET /v1/tools/changes')).data
    const {
      data,
      next_cursor,
      unavailable = [],
    } = await callApi<ToolPage>(visit, 'GET /v1/tools', { query: { cursor } })
    const content = (
      <>
        <ControlsHeading base={visit.base} tab="Tools" />
        {unavailable.map(({ upstream, message }) => (
          <Notice tone="warn">
            The tools of <Code>{upstream}</Code> could not be listed. <Text>{message}</Text>
          </Notice>
        ))}
        {changes.length > MAX_CHANGES_SHOWN && (
          <Notice tone="warn">
            {number(changes.length)} definitions have changed. These are the first {MAX_CHANGES_SHOWN}.
          </Notice>
        )}
        {changes.slice(0, MAX_CHANGES_SHOWN).map((change) => (
          <Change visit={visit} change={change} />
        ))}
        <Tools tools={data} />
        <Pager links={{ First: cursor && path, Next: next_cursor && withQuery(path, { cursor: next_cursor }) }} />
      </>
    )
    return { title: 'Tools', content }
  },
}
