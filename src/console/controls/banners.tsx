// What makes every page mean something else than it seems to: a stopped tenant, open windows and changed tools.
import { isoTime } from '../../core/duration.ts'
import { changedToolNames } from '../../doors/api/tools.ts'
import type { PolicyWindow } from '../../gate/tenant.ts'
import { mayCall } from '../api.ts'
import type { ConsoleVisit } from '../page.ts'
import { several } from '../ui/format.ts'
import { Notice, Time } from '../ui/parts.tsx'
import { Code, type Html } from '../ui/text.tsx'

const MAX_AGENTS_NAMED = 5

/** `windows` are open and of one kind. One for every agent stands for the others. */
function WindowBanner({ windows }: { windows: PolicyWindow[] }): Html {
  const forAll = windows.filter(({ agent }) => agent === undefined)
  const widest = forAll.length > 0 ? forAll : windows
  const agents = [...new Set(widest.map(({ agent = 'every agent' }) => agent))]
  const covered = agents.length > MAX_AGENTS_NAMED ? several(agents.length, 'agent') : agents.join(', ')
  const isShadow = windows[0]?.kind === 'shadow'
  return (
    <Notice tone={isShadow ? 'info' : 'warn'}>
      <strong>A {isShadow ? 'shadow' : 'break-glass'} window is open</strong> for {covered}
      {agents.length > 1 ? ', the last of them until ' : ' until '}
      <Time at={isoTime(Math.max(...widest.map(({ endsAt }) => endsAt)))} />. Of the policy, only locked rules are
      enforced.
    </Notice>
  )
}

function Windows({ visit: { tenant, caller } }: { visit: ConsoleVisit }): Html | null {
  if (!mayCall(caller, 'GET /v1/shadow')) return null
  const now = Date.now()
  const open = tenant.windows.filter(({ startsAt, endsAt }) => startsAt <= now && now < endsAt)
  const widestFirst = open.toSorted((a, b) => Number(a.agent !== undefined) - Number(b.agent !== undefined))
  const kinds = Map.groupBy(widestFirst, ({ kind }) => kind)
  return (
    <>
      {Array.from(kinds.values(), (windows) => (
        <WindowBanner windows={windows} />
      ))}
    </>
  )
}

const toolsPath = (base: string): string => `${base}/controls/tools`

/** The changed tools that this page announces to this reader. */
export async function announcedTools({ env, tenant, caller, base, request }: ConsoleVisit): Promise<string[]> {
  const isTold = mayCall(caller, 'GET /v1/tools/changes') && new URL(request.url).pathname !== toolsPath(base)
  return isTold ? changedToolNames(env, tenant) : []
}

function ChangedTools({ visit: { base, changedTools = [] } }: { visit: ConsoleVisit }): Html | null {
  const [first, ...others] = changedTools
  if (!first) return null
  return (
    <Notice tone="warn">
      <strong>
        <Code>{first}</Code> {others.length > 0 ? `and ${several(others.length, 'other tool')} have` : 'has'} changed
      </strong>
      , and cannot be called until an admin accepts that. <a href={toolsPath(base)}>Read what changed</a>
    </Notice>
  )
}

export function Banners({ visit }: { visit: ConsoleVisit }): Html {
  return (
    <>
      {visit.tenant.stops.some(({ scope }) => scope === 'tenant') ? (
        <Notice tone="bad">
          <strong>This tenant is stopped.</strong> No call runs until an admin lifts the stop.
        </Notice>
      ) : (
        <Windows visit={visit} />
      )}
      <ChangedTools visit={visit} />
    </>
  )
}
