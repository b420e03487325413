// Links between the activity pages. Each carries the list's filter along, so that the way back keeps it.
import { parseActionId } from '../../core/ids.ts'
import { type ConsoleVisit, type Fields, fieldsOf, withQuery } from '../page.ts'

export const RECORDS_PER_PAGE = 200

export interface Links {
  list: string
  action(id: string): string
  /** The page of its session's timeline on which an action stands. */
  timeline(id: string): string
  session(locator: string, from: number): string
}

export function linksOf({ base, query }: ConsoleVisit, filter: Fields = fieldsOf(query.list ?? '')): Links {
  const list = withQuery('', filter).slice(1) || undefined
  const session = (locator: string, from: number): string =>
    withQuery(`${base}/activity/sessions/${locator}`, { from: from || undefined, list })
  return {
    list: withQuery(`${base}/activity`, filter),
    action: (id) => withQuery(`${base}/activity/actions/${id}`, { list }),
    timeline(id) {
      const { locator = '', position = 0 } = parseActionId(id) ?? {}
      return `${session(locator, position - (position % RECORDS_PER_PAGE))}#record-${position}`
    },
    session,
  }
}
