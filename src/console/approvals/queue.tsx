// The calls that wait. Nobody answers from here, since a summary leaves things out.
import { hashText } from '../../core/crypto/hash.ts'
import { SECOND } from '../../core/duration.ts'
import { money } from '../../core/money.ts'
import { type HeldIds, heldIds, MAX_HELD_READ } from '../../doors/held-queue.ts'
import type { HeldSummary } from '../../gate/calls/held-summary.ts'
import { type ConsoleVisit, type Page, withQuery } from '../page.ts'
import { redirect } from '../respond.ts'
import { number, several } from '../ui/format.ts'
import { Input, Select } from '../ui/forms.tsx'
import { Empty, Heading, Notice, Pager } from '../ui/parts.tsx'
import type { Html } from '../ui/text.tsx'
import { QueueRow } from './queue-row.tsx'
import { MAX_SEARCH_CHARS, type Selected, type Selection, SORTS, select, selectionOf, waitsForMe } from './selection.ts'

const PAGE_SIZE = 50
/** An open page asks the sessions again this often, for votes and the time left. A new or ended call is seen sooner. */
const REREAD_MS = 30 * SECOND

function versionOf({ ids, count }: HeldIds): string {
  return `"${hashText(`${ids}|${count}|${Math.floor(Date.now() / REREAD_MS)}`).slice(-16)}"`
}

function sums(calls: HeldSummary[]): string[] {
  const amounts = calls.flatMap(({ amount }) => (typeof amount === 'object' ? [amount] : []))
  return Array.from(
    Map.groupBy(amounts, ({ currency }) => currency?.toUpperCase()),
    ([currency, same]) =>
      money(
        same.reduce((sum, { minor }) => sum + minor, 0),
        currency,
      ),
  )
}

function Total({
  visit,
  selected: { all, fitting },
  isPart,
}: {
  visit: ConsoleVisit
  selected: Selected
  isPart: boolean
}): Html {
  const unreadable = fitting.filter(({ amount }) => amount === 'unreadable').length
  const unsure = fitting.filter(({ unsureAmount }) => unsureAmount).length
  const amounts = [
    ...sums(fitting),
    ...(unreadable > 0 ? [several(unreadable, 'unreadable amount')] : []),
    ...(unsure > 0 ? [`${several(unsure, 'amount')} of unknown unit`] : []),
  ]
  return (
    <>
      <strong>
        {fitting.length < all.length && `${number(fitting.length)} of `}
        {several(all.length, 'call')} {isPart ? 'listed here' : 'waiting'}
      </strong>
      {visit.caller.role === 'approver' &&
        fitting.length > 0 &&
        `, ${number(fitting.filter(waitsForMe).length)} for you`}
      {amounts.length > 0 && ` · ${amounts.join(' and ')} in all`}
    </>
  )
}

function Filters({ visit, all }: { visit: ConsoleVisit; all: HeldSummary[] }): Html {
  const { query, caller } = visit
  const options = (name: 'agent' | 'tool'): Record<string, string> => {
    const names = [...all.map((call) => call[name]), query[name] ?? ''].sort()
    return { ...Object.fromEntries(names.map((one) => [one, one])), '': 'Any' }
  }
  return (
    <search>
      <form class="filters queue-filters" method="get">
        {query.after && <input type="hidden" name="after" value={query.after} />}
        <Input
          label="Search"
          name="q"
          from={query}
          placeholder="Address, amount, name, …"
          maxlength={MAX_SEARCH_CHARS}
        />
        {caller.role === 'approver' && (
          <Select label="Waits for" name="waits" from={query} options={{ '': 'Anyone', me: 'Me', others: 'Others' }} />
        )}
        <Select label="Agent" name="agent" from={query} options={options('agent')} />
        <Select label="Tool" name="tool" from={query} options={options('tool')} />
        <Select label="Sort by" name="sort" from={query} options={SORTS} />
        <button type="submit">Show</button>
      </form>
    </search>
  )
}

function NoneShown({ path, held, selected }: { path: string; held: HeldIds; selected: Selected }): Html | null {
  if (selected.all.length > 0) {
    return (
      <Empty icon="inbox" title="No waiting call fits these filters">
        <a href={path}>Show all {number(selected.all.length)}</a>
      </Empty>
    )
  }
  if (selected.unavailable > 0 || held.next) return null
  return (
    <Empty icon="inbox" title={held.ids.length > 0 ? 'Nothing is waiting for you' : 'Nothing is waiting'}>
      <p>When a rule holds an agent’s call, it appears here and does not run until someone approves it.</p>
    </Empty>
  )
}

function Calls(props: { path: string; held: HeldIds; selection: Selection; selected: Selected }): Html {
  const { path, held, selection, selected } = props
  const { fitting, unavailable } = selected
  const pages = Math.max(1, Math.ceil(fitting.length / PAGE_SIZE))
  // A page whose calls have all been answered gives way to the last that has any.
  const page = Math.min(selection.page ?? 1, pages)
  const at = (other: Selection): string => withQuery(path, { ...selection, page: undefined, ...other })
  const links = {
    [`The first ${MAX_HELD_READ}`]: selection.after && at({ after: undefined }),
    Previous: page > 1 && at({ page: page - 1 }),
    Next: page < pages && at({ page: page + 1 }),
    [`The next ${MAX_HELD_READ}`]: held.next && at({ after: held.next }),
  }
  return (
    <>
      {(held.next || selection.after) && (
        <Notice tone="warn">
          {number(held.count)} calls wait in this tenant. The list, its total and its search cover {MAX_HELD_READ} at a
          time, soonest to expire first.
        </Notice>
      )}
      {unavailable > 0 && (
        <Notice tone="warn">This list lacks {several(unavailable, 'call')} that could not be read just now.</Notice>
      )}
      <section class="card">
        <ul class="rows flush">
          {fitting.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map((call) => (
            <QueueRow call={call} href={withQuery(`${path}/${call.id}`, selection)} />
          ))}
        </ul>
        {fitting.length === 0 && <NoneShown path={path} held={held} selected={selected} />}
      </section>
      <Pager links={links} />
    </>
  )
}

export const queuePage: Page = {
  path: '/approvals',
  needs: 'GET /v1/approvals',
  async render(visit) {
    const path = `${visit.base}/approvals`
    const selection = selectionOf(visit)
    const held = await heldIds(visit, selection.after)
    if (selection.after && held.ids.length === 0) return redirect(withQuery(path, { ...selection, after: undefined }))
    const version = versionOf(held)
    if (visit.request.headers.get('if-none-match') === version) return new Response(null, { status: 304 })
    const selected = await select(visit, held.ids, selection)
    const total = (
      <span id="total" role="status" data-live>
        <Total visit={visit} selected={selected} isPart={Boolean(held.next ?? selection.after)} />
      </span>
    )
    const content = (
      <>
        <Heading title="Approvals" lead={total} />
        <Filters visit={visit} all={selected.all} />
        <div id="stale" hidden>
          <Notice tone="warn">
            This list has stopped updating: the gateway cannot be reached, or your sign-in has ended.{' '}
            <a href={withQuery(path, selection)}>Reload it</a>
          </Notice>
        </div>
        <div id="calls" class="stack loose" data-live data-version={version}>
          <Calls path={path} held={held} selection={selection} selected={selected} />
        </div>
      </>
    )
    return { title: selected.all.length > 0 ? `Approvals (${number(selected.all.length)})` : 'Approvals', content }
  },
}
