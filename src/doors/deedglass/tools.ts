// `GET /v1/tools`.
import * as z from 'zod'
import { EgretError } from '../../core/errors.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { compareNames } from '../../core/policy/patterns.ts'
import type { DimensionValue } from '../../core/policy/vocabulary.ts'
import { validate } from '../../core/validate.ts'
import { TOOL } from '../../deedglass/grammar.ts'
import { allTargets } from '../../outbound/target.ts'
import { viewOf } from '../api/tools.ts'
import { gather, isHidden, type ShownTool, UpstreamLists } from '../upstream-lists.ts'
import { refsOf } from './requests.ts'
import type { DeedglassVisit } from './wire.ts'

const SIDE_EFFECTS: Record<DimensionValue<'operation'>, string> = {
  read: 'read',
  write: 'write',
  send: 'write',
  execute: 'write',
  delete: 'destructive',
  unknown: 'unknown',
}

const toolsQuery = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(20),
  cursor: z
    .string()
    .regex(new RegExp(`^$|${TOOL.source}`), 'must be the next_cursor of a page')
    .default(''),
  include_hidden: z.stringbool().default(false),
})

function toolView(tool: ShownTool, hidden: boolean): JsonObject {
  const { name, upstream, description = '', input_schema, annotations, classification } = viewOf(tool)
  const title = tool.definition.title ?? annotations?.title
  return {
    object: 'tool',
    name,
    connector: upstream,
    title: typeof title === 'string' ? title : name,
    description,
    input_schema,
    side_effect: SIDE_EFFECTS[classification.operation.value],
    visibility: hidden ? 'hidden' : 'visible',
    levels: ['L0'],
    read_back: 'none',
  }
}

/** Only tools whose names this wire can call. */
export async function listTools(visit: DeedglassVisit, query: unknown): Promise<JsonObject> {
  const { limit, cursor, include_hidden } = validate(toolsQuery, query)
  const agent = visit.caller.name
  const lists = new UpstreamLists(visit).forPrincipal(refsOf(visit.request).on_behalf_of)
  const targets = allTargets(visit.env, visit.tenant)
  const { items, unavailable } = await gather(targets, (target) =>
    lists.allTools(target, cursor ? () => true : 'fresh'),
  )
  const [failure] = unavailable
  if (failure && unavailable.length === targets.length) {
    const message = `The connector "${failure.upstream}" could not be listed. ${failure.message}`
    throw new EgretError('unavailable', 'upstream_unavailable', message)
  }
  const rest = items
    .filter(({ name }) => TOOL.test(name) && compareNames(name, cursor) > 0)
    .filter((tool) => include_hidden || !isHidden(tool, agent))
    .sort((a, b) => compareNames(a.name, b.name))
  const page = rest.slice(0, limit)
  const has_more = rest.length > limit
  const data = page.map((tool) => toolView(tool, isHidden(tool, agent)))
  return { object: 'list', data, has_more, next_cursor: has_more ? page.at(-1)?.name : null }
}
