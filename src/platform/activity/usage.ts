// When each rule last matched and each tool was last called. No call writes it: it is worked out from the search index
// when someone asks, and before each day's trim, so that it outlasts the actions that it came from.
import { HOUR, isoTime } from '../../core/duration.ts'
import { compareNames } from '../../core/policy/patterns.ts'
import type { IndexedAction, SearchIndex } from './search.ts'

type LastSeen = [name: string, at: string][]

export interface Usage {
  v: 1
  /** The time of the newest action that is counted. */
  through: string
  rules: LastSeen
  tools: LastSeen
  usesHeronDoor: boolean
}

const USAGE = 'usage'
const UNUSED: Usage = { v: 1, through: isoTime(0), rules: [], tools: [], usesHeronDoor: false }
const MAX_RULES = 10_000
const MAX_TOOLS = 2000
/** Actions reach the index out of order, so this much is read again. */
const OVERLAP_MS = HOUR

function see(times: Map<string, string>, name: string, { created_at }: IndexedAction): void {
  if (created_at > (times.get(name) ?? '')) times.set(name, created_at)
}

function newest(times: Map<string, string>, limit: number): LastSeen {
  return [...times].sort(([, a], [, b]) => compareNames(b, a)).slice(0, limit)
}

export function currentUsage(kv: SyncKvStorage, search: SearchIndex): Usage {
  const before = kv.get<Usage>(USAGE) ?? UNUSED
  const [rules, tools] = [new Map(before.rules), new Map(before.tools)]
  let { through, usesHeronDoor } = before
  for (const action of search.since(isoTime(Date.parse(before.through) - OVERLAP_MS))) {
    see(tools, action.tool, action)
    for (const rule of [action.rule, ...(action.matched ?? [])]) see(rules, rule, action)
    if (action.created_at > through) through = action.created_at
    usesHeronDoor ||= action.door === 'heron'
  }
  const usage: Usage = {
    v: 1,
    through,
    rules: newest(rules, MAX_RULES),
    tools: newest(tools, MAX_TOOLS),
    usesHeronDoor,
  }
  if (JSON.stringify(usage) !== JSON.stringify(before)) kv.put(USAGE, usage)
  return usage
}
