// A tenant file held against the tools that the tenant really has.
import { tenantFileSchema } from '../../core/config/tenant-file.ts'
import type { Fault } from '../../core/errors.ts'
import { isJsonObject } from '../../core/json/value.ts'
import { catalogueEntries, indexCatalogue } from '../../core/policy/catalogue.ts'
import { classify } from '../../core/policy/classify.ts'
import { compareNames } from '../../core/policy/patterns.ts'
import { review } from '../../core/review/review.ts'
import type { ToolList } from '../../core/review/tool-list.ts'
import { type KnownTools, knownToolsSchema, type Review, reviewSchema } from '../../core/wire/config.ts'
import { activityOf } from '../../objects/activity.ts'
import { splitTool } from '../../outbound/target.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { type CheckedFile, checkNextFile, readFileBody } from '../config/checked-file.ts'
import { knownTools } from '../config/known-tools.ts'
import { heronWarnings } from '../heron/warnings.ts'
import { knownNames, nameWarning } from '../known-names.ts'
import { defineRoute, type Route, type RouteContext } from './route.ts'

async function stopWarnings(context: RouteContext, { tools, unlisted }: ToolList): Promise<Fault[]> {
  const named = context.tenant.stops.flatMap((stop) => (stop.scope === 'tenant' ? [] : [stop]))
  if (named.length === 0) return []
  const known = { ...(await knownNames(context)), tool: tools.map(({ name }) => name) }
  return named.flatMap(({ scope, name }) => {
    const warning = !unlisted.includes(splitTool(name)[0]) && nameWarning(context, known, scope, name)
    return warning ? [{ path: '', message: `A stop is in place. ${warning}` }] : []
  })
}

async function reviewFile(
  context: RouteContext,
  { config, policy, warnings }: Omit<CheckedFile, 'write'>,
): Promise<Review> {
  const { env, tenant } = context
  const usage = await activityOf(env, tenant.id).usage()
  const list = await knownTools(
    context,
    config,
    usage.tools.map(([name]) => name),
  )
  // The file's own entries take the place of those in force, and what servers and clients published stays.
  const isPublished = (name: string): boolean =>
    ![config, tenant.config].some((one) => Object.hasOwn(one.catalogue, name))
  const published = tenant.catalogue.document.tools.filter(({ name }) => isPublished(name))
  const catalogue = indexCatalogue({ v: 1, tools: [...published, ...catalogueEntries(config.catalogue)] })
  const found = review({ config, policy, catalogue, lastMatched: new Map(usage.rules) }, list)
  return { ...found, warnings: [...found.warnings, ...(await stopWarnings(context, list)), ...warnings] }
}

async function listKnownTools(context: RouteContext): Promise<KnownTools> {
  const { id, config, policy, catalogue } = context.tenant
  const usage = await activityOf(context.env, id).usage()
  const { tools, unlisted } = await knownTools(
    context,
    config,
    usage.tools.map(([name]) => name),
  )
  const data = tools.map(({ name, definition }) => ({
    name,
    listed: definition !== undefined,
    annotations: isJsonObject(definition?.annotations) ? definition.annotations : undefined,
    classification: classify(policy.document.lexicon, policy.readName(name), catalogue.lookup(name)?.signals ?? {}, {
      signals: {},
    }),
  }))
  return { data: data.sort((a, b) => compareNames(a.name, b.name)), next_cursor: null, unlisted }
}

export const configReviewRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/config/check',
    summary: 'Check a tenant file and run its tests, without applying it. Name what in it matches no known tool',
    roles: ['admin'],
    documentedBody: tenantFileSchema,
    response: reviewSchema,
    async handle(context) {
      const { env, tenant, caller, request } = context
      const checked = await checkNextFile(env, tenant, await readFileBody(request))
      await tenantObject(env, tenant.id).checkExtension(caller, checked.write)
      return reviewFile(context, checked)
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/config/check',
    summary: 'Name the rules, budgets and stops in force that match no known tool, and say when each rule last matched',
    roles: ['admin'],
    response: reviewSchema,
    async handle(context) {
      const { config, policy } = context.tenant
      const warnings = await heronWarnings(context.env, context.tenant, config)
      return reviewFile(context, { config, policy: policy.document, warnings })
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/config/tools',
    summary:
      'List every tool that a server lists, the catalogue names or an agent has called, whatever the policy says',
    roles: ['admin'],
    response: knownToolsSchema,
    handle: listKnownTools,
  }),
]
