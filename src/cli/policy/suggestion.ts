// A catalogue and least-privilege rules, worked out from a tenant's tools and the calls that ran.
import type { RuleSection } from '../../core/config/rule.ts'
import { MAX_LIST } from '../../core/config/rule.ts'
import { groupBy } from '../../core/group.ts'
import type { ToolSignals } from '../../core/policy/catalogue.ts'
import type { ActionSummary } from '../../core/wire/action.ts'
import type { KnownTools } from '../../core/wire/config.ts'

type Tool = KnownTools['data'][number]
type Call = Pick<ActionSummary, 'agent' | 'tool' | 'status'>

/** Each `why` is for the person who reviews it. */
export interface Suggestion {
  catalogue: { name: string; entry: ToolSignals; why: string }[]
  rules: { rule: RuleSection; why: string }[]
}

/** A call that was refused shows what an agent tried, not what it needs. */
const LET_THROUGH: readonly Call['status'][] = ['executed', 'failed', 'unknown', 'running', 'authorized', 'approved']
export const NEW_TOOLS = 'new-tools'
const MAX_ID_STEM = 48
const MAX_WHEN_LENGTH = 10_000

function entryOf({ name, annotations = {}, classification }: Tool): Suggestion['catalogue'][number] {
  const { operation, data_class, destination, reversibility } = classification
  const stated = <Value>({ value, source }: { value: Value; source: string }): Exclude<Value, 'unknown'> | undefined =>
    source === 'catalogued' ? (value as Exclude<Value, 'unknown'>) : undefined
  const kept = {
    data_class: stated(data_class),
    destination: stated(destination),
    reversibility: stated(reversibility),
  }
  const as = (op: ToolSignals['op'], why: string): Suggestion['catalogue'][number] => {
    const isForGood = op !== 'read' && annotations.destructiveHint === true
    return { name, entry: { op, ...kept, ...(isForGood && !kept.reversibility && { reversibility: 'terminal' }) }, why }
  }
  if (operation.source === 'catalogued') return as(stated(operation), 'as the catalogue has it')
  const { readOnlyHint } = annotations
  if (operation.value === 'unknown') {
    if (readOnlyHint === undefined) return as(undefined, 'check: nothing says what it does')
    return as(readOnlyHint === true ? 'read' : 'write', "check: only its server's word")
  }
  // Where the name and the server disagree, the graver of the two stands.
  if (operation.value === 'read' && readOnlyHint === false)
    return as('write', 'check: named as a read, but its server says that it writes')
  if (operation.value !== 'read' && readOnlyHint === true)
    return as(operation.value, 'check: its server says that it only reads')
  return as(operation.value, readOnlyHint === undefined ? 'from its name' : 'its name and its server agree')
}

/** As many rules as the list needs. */
function rulesOver(id: string, tools: string[], rule: Omit<RuleSection, 'id'>, why: string): Suggestion['rules'] {
  return Array.from({ length: Math.ceil(tools.length / MAX_LIST) }, (_, part) => {
    const match = { ...rule.match, tool: tools.slice(part * MAX_LIST, (part + 1) * MAX_LIST) }
    return { rule: { id: part === 0 ? id : `${id}.${part + 1}`, match, verdict: rule.verdict }, why }
  })
}

function agentRules(calls: Call[], used: string[]): Suggestion['rules'] {
  const stems = new Set<string>()
  return [...groupBy(calls, ({ agent }) => agent)].flatMap(([agent, own], at) => {
    const short = agent.slice(0, MAX_ID_STEM)
    const stem = stems.has(short) ? `${short}-${at}` : short
    stems.add(stem)
    const ran = new Set(own.map(({ tool }) => tool))
    const others = used.filter((tool) => !ran.has(tool))
    return rulesOver(`not-for-${stem}`, others, { match: { agent }, verdict: 'deny' }, 'Only other agents ran these.')
  })
}

/** The rules only restrict, so they add to a preset and take none of its defences away. */
export function suggestion(tools: Tool[], calls: Call[]): Suggestion {
  const catalogue = tools.map(entryOf)
  const names = tools.map(({ name }) => name)
  const known = new Set(names)
  const ran = calls.filter(({ status, tool }) => LET_THROUGH.includes(status) && known.has(tool))
  const ranTools = new Set(ran.map(({ tool }) => tool))
  const isNeeded = (name: string): boolean => ran.length === 0 || ranTools.has(name)
  const isRisky = ({ op, reversibility }: ToolSignals): boolean =>
    op !== 'read' && (ran.length === 0 || op !== 'write' || reversibility === 'terminal')
  const risky = catalogue.filter(({ name, entry }) => isNeeded(name) && isRisky(entry)).map(({ name }) => name)
  const whyRisky =
    ran.length === 0
      ? 'No call has run yet, so all but reads wait for a person.'
      : 'These ran, and may do what cannot be undone.'
  const when = `!(tool in ${JSON.stringify(names)})`
  const newTools = {
    rule: { id: NEW_TOOLS, when, verdict: 'step_up' } as const,
    why: 'A tool that appears later waits for a person.',
  }
  return {
    catalogue,
    rules: [
      ...rulesOver(
        'never-ran',
        names.filter((name) => !isNeeded(name)),
        { verdict: 'deny' },
        'No agent ran these.',
      ),
      ...agentRules(
        ran,
        names.filter((name) => ranTools.has(name)),
      ),
      ...rulesOver('ask-first', risky, { verdict: 'step_up' }, whyRisky),
      ...(when.length <= MAX_WHEN_LENGTH ? [newTools] : []),
    ],
  }
}
