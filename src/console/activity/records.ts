// A session's records and actions, read from its own object. They are what a bundle with details holds, so a page that
// shows them needs the role that may export one.
import type { DecisionEntry, RecordBody, RecordDetail } from '../../core/evidence/record.ts'
import { type ActionPlace, parseActionId } from '../../core/ids.ts'
import type { ActionFacts } from '../../gate/calls/show.ts'
import { sessionOf } from '../../objects/session.ts'
import type { ConsoleVisit } from '../page.ts'

export interface ChainRecord {
  body: RecordBody
  detail: RecordDetail | null
}

export type Decided = ChainRecord & { body: RecordBody<DecisionEntry> }

export type DescribedAction = ActionFacts['action']

export async function readRecords(
  visit: ConsoleVisit,
  locator: string,
  from: number,
  to: number,
): Promise<ChainRecord[]> {
  const stored = await sessionOf(visit.env, visit.tenant, locator).records(from, to)
  return stored.map(({ body, detail }) => ({ body: JSON.parse(body), detail }))
}

export async function describeActions(
  visit: ConsoleVisit,
  locator: string,
  positions: number[],
): Promise<DescribedAction[]> {
  const described = await sessionOf(visit.env, visit.tenant, locator).describe(positions)
  return described.map(({ action }) => action)
}

export function isDecision(record: ChainRecord): record is Decided {
  return record.body.type === 'decision'
}

/** For an action that the API has already shown to this visitor. */
export async function readDecided(visit: ConsoleVisit, id: string): Promise<Decided | undefined> {
  const { locator, position } = parseActionId(id) as ActionPlace
  return (await readRecords(visit, locator, position, position + 1)).find(isDecision)
}
