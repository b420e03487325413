// Trying a change on real calls: a candidate file, and rules in `mode: monitor`.
import * as z from 'zod'
import { tenantFileSchema } from '../../core/config/tenant-file.ts'
import { DAY, isoTime, MINUTE } from '../../core/duration.ts'
import type { Fault } from '../../core/errors.ts'
import { MONITOR } from '../../core/policy/trial.ts'
import { pageQuery } from '../../core/wire/common.ts'
import {
  type CandidateView,
  type CandidateWritten,
  candidateDroppedSchema,
  candidateSchema,
  candidateWrittenSchema,
  comparisonSchema,
  promoteSchema,
} from '../../core/wire/config.ts'
import { configWrittenSchema } from '../../core/wire/tenants.ts'
import { activityOf } from '../../objects/activity.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { checkNextFile, putInForce, readFileBody } from '../config/checked-file.ts'
import { actionCursor, actionQuery } from './activity.ts'
import { defineRoute, type Route } from './route.ts'

const MONITORED_SPAN_MS = 7 * DAY
/** A session's clock may be behind the Tenant object's. */
const CLOCK_SKEW_MS = MINUTE

const differencesQuery = pageQuery.extend({ cursor: actionCursor })

const NEWER_ENGINE: Fault = {
  path: 'policy.extends',
  message:
    "names a newer preset than the one in force, whose sessions keep less of what the user asked and what tools returned. The candidate's verdicts that depend on those may differ once it is promoted",
}

export const candidateRoutes: Route[] = [
  defineRoute({
    method: 'PUT',
    path: '/v1/config/candidate',
    summary: 'Propose a tenant file. It judges each call beside the one in force, and enforces nothing',
    roles: ['admin'],
    documentedBody: tenantFileSchema,
    response: candidateWrittenSchema,
    async handle(context): Promise<CandidateWritten> {
      const { env, tenant, caller, request } = context
      const { write, policy, warnings } = await checkNextFile(env, tenant, await readFileBody(request))
      const head = await changeTenant(context, (object) => object.proposeCandidate(caller, write))
      return { ...head, warnings: policy.v > tenant.policy.document.v ? [...warnings, NEWER_ENGINE] : warnings }
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/config/candidate',
    summary: 'Read the candidate, how many calls it has judged, and where its verdicts differ',
    roles: ['admin'],
    query: differencesQuery,
    response: candidateSchema,
    async handle({ env, tenant, query }): Promise<CandidateView> {
      const { text, ...head } = await tenantObject(env, tenant.id).candidate()
      const since = isoTime(Date.parse(head.created_at) - CLOCK_SKEW_MS)
      const comparison = await activityOf(env, tenant.id).compare({ trial: head.id, since, ...query })
      return { ...head, ...comparison, file: JSON.parse(text) }
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/config/candidate/promote',
    summary: 'Put the candidate in force',
    roles: ['admin'],
    body: promoteSchema,
    response: configWrittenSchema,
    async handle(context) {
      const { env, tenant, body } = context
      const { id, text } = await tenantObject(env, tenant.id).candidate(body.id)
      return putInForce(context, await checkNextFile(env, tenant, JSON.parse(text)), { promotes: id })
    },
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/config/candidate',
    summary: 'Drop the candidate',
    roles: ['admin'],
    query: promoteSchema,
    response: candidateDroppedSchema,
    handle: async (context) => ({
      id: await changeTenant(context, (object) => object.dropCandidate(context.caller, context.query.id)),
      dropped: true,
    }),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/config/monitor',
    summary: 'List the calls whose verdict the rules in `mode: monitor` would have changed',
    roles: ['admin'],
    query: z.strictObject({
      ...differencesQuery.shape,
      since: actionQuery.shape.since.describe('Only calls from this time on. By default, seven days ago.'),
    }),
    response: comparisonSchema,
    handle: ({ env, tenant, query }) =>
      activityOf(env, tenant.id).compare({
        ...query,
        trial: MONITOR,
        since: query.since ?? isoTime(Date.now() - MONITORED_SPAN_MS),
      }),
  }),
]
