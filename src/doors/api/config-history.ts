// Earlier versions of the tenant file, and the way back to one.
import * as z from 'zod'
import type { Engine } from '../../core/policy/vocabulary.ts'
import { listOf, pageQuery } from '../../core/wire/common.ts'
import { revisionSchema, rollbackSchema, type WholeRevision, wholeRevisionSchema } from '../../core/wire/config.ts'
import { configWrittenSchema } from '../../core/wire/tenants.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { checkNextFile, putInForce } from '../config/checked-file.ts'
import { defineRoute, type Route } from './route.ts'

const revisionNumber = z.coerce.number().int().min(1)

export const configHistoryRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/config/history',
    summary: 'List the versions of the tenant file, newest first, with who applied each',
    roles: ['admin'],
    query: pageQuery.extend({ cursor: revisionNumber.optional().describe('The `next_cursor` of the page before.') }),
    response: listOf(revisionSchema),
    handle: ({ env, tenant, query }) => tenantObject(env, tenant.id).revisions(query.limit, query.cursor),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/config/history/{revision}',
    summary: 'Read one version of the tenant file',
    roles: ['admin'],
    params: z.object({ revision: revisionNumber.describe("The revision's number.") }),
    response: wholeRevisionSchema,
    async handle({ env, tenant, params }): Promise<WholeRevision> {
      const { text, ...revision } = await tenantObject(env, tenant.id).revision(params.revision)
      return { ...revision, file: JSON.parse(text) }
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/config/rollback',
    summary: 'Put an earlier version of the tenant file back in force, as a new version',
    roles: ['admin'],
    body: rollbackSchema,
    response: configWrittenSchema,
    async handle(context) {
      const { env, tenant, body } = context
      const { text, engine } = await tenantObject(env, tenant.id).revision(body.revision)
      // A preset that is named without a version must mean what it meant then.
      const checked = await checkNextFile(env, tenant, JSON.parse(text), engine as Engine)
      return putInForce(context, checked, { restores: body.revision, replaces: body.replaces })
    },
  }),
]
