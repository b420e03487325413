// The deployment's own routes.
import * as z from 'zod'
import type { TemplateBody } from '../../core/config/template.ts'
import { MAX_TENANT_FILE_BYTES } from '../../core/config/tenant-file.ts'
import { EgretError } from '../../core/errors.ts'
import { templateRef } from '../../core/policy/expand.ts'
import { chainOf } from '../../core/template/chain.ts'
import { checkTemplate } from '../../core/template/check.ts'
import { listOf, pageQuery } from '../../core/wire/common.ts'
import { fleetQuery, fleetTenantSchema, movedSchema, moveSchema } from '../../core/wire/fleet.ts'
import {
  deletedTenantSchema,
  rewrapSchema,
  type TemplateAdded,
  type TenantView,
  templateAddedSchema,
  templateName,
  templateRequestSchema,
  templateVersionSchema,
  tenantSchema,
  wholeTemplateSchema,
} from '../../core/wire/tenants.ts'
import type { Env } from '../../platform/env.ts'
import { directoryObject, tenantObject } from '../../tenancy/clients.ts'
import { deploymentOf } from '../../tenancy/deployment.ts'
import { isTenantNotFound, tenantNotFound } from '../../tenancy/lease.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { OPERATOR } from '../authenticate.ts'
import { revokeAllConnections } from '../connections/removal.ts'
import { moveTenant } from '../fleet/move.ts'
import { fleetPage } from '../fleet/overview.ts'
import { defineRootRoute, type Route } from './route.ts'

const REWRAP_PAGE = 100
const slugParam = z.object({ slug: z.string().describe("The tenant's name in URLs.") })

export async function listedTenant(env: Env, slug: string): Promise<TenantView> {
  const tenant = await directoryObject(env).find(slug)
  if (tenant === null) throw tenantNotFound()
  return tenant
}

/** One tenant that cannot be unwrapped must not keep the others on the old key. */
async function rewrapPage(env: Env, cursor: string | undefined): Promise<z.output<typeof rewrapSchema>> {
  const { data, next_cursor } = await directoryObject(env).tenants({ limit: REWRAP_PAGE, cursor })
  const failed: { slug: string; message: string }[] = []
  const changed = await Promise.all(
    data.map(({ id, slug }) =>
      tenantObject(env, id)
        .rewrap(OPERATOR)
        .catch((error: Error) => {
          if (!isTenantNotFound(error)) failed.push({ slug, message: error.message })
          return false
        }),
    ),
  )
  const key = deploymentOf(env).keyring.current
  return { key, tenants: data.length, rewrapped: changed.filter(Boolean).length, failed, next_cursor }
}

async function addTemplate(env: Env, name: string, body: TemplateBody): Promise<TemplateAdded> {
  const directory = directoryObject(env)
  const parent = templateRef(body.policy.extends)
  const inherits = chainOf(parent && (await directory.template(parent.name, parent.version)))
  const warnings = checkTemplate({ ...body, ref: name }, inherits, env)
  return { ...(await directory.addTemplate(name, body)), ...body, ...(parent && { inherits }), warnings }
}

export const operatorRoutes: Route[] = [
  defineRootRoute({
    method: 'GET',
    path: '/healthz',
    summary: 'Say whether the gateway is set up. It calls no storage',
    public: true,
    response: z.object({ status: z.literal('ok').describe("The deployment's secrets are sound.") }),
    handle: ({ env }) => {
      deploymentOf(env)
      return { status: 'ok' }
    },
  }),
  defineRootRoute({
    method: 'GET',
    path: '/v1/tenants',
    summary: 'List tenants',
    roles: ['operator'],
    query: pageQuery,
    response: listOf(tenantSchema),
    handle: ({ env, query }) => directoryObject(env).tenants(query),
  }),
  defineRootRoute({
    method: 'GET',
    path: '/v1/tenants/{slug}',
    summary: 'Look up a tenant',
    roles: ['operator'],
    params: slugParam,
    response: tenantSchema,
    handle: ({ env, params }) => listedTenant(env, params.slug),
  }),
  defineRootRoute({
    method: 'DELETE',
    path: '/v1/tenants/{slug}',
    summary: 'Delete a tenant with its keys, sessions and log. It cannot be undone',
    roles: ['operator'],
    params: slugParam,
    response: deletedTenantSchema,
    handle: async ({ env, params, waitUntil }) => {
      const { id, slug } = await listedTenant(env, params.slug)
      await revokeAllConnections(env, id, waitUntil)
      await changeTenant({ env, tenant: { id, slug }, waitUntil }, (object) => object.delete(slug))
      return { id, slug, deleted: true }
    },
  }),
  defineRootRoute({
    method: 'GET',
    path: '/v1/fleet',
    summary: 'List tenants with their template version, calls, waiting approvals, open breakers and lag',
    roles: ['operator'],
    query: fleetQuery,
    response: listOf(fleetTenantSchema),
    handle: ({ env, query }) => fleetPage(env, query),
  }),
  defineRootRoute({
    method: 'POST',
    path: '/v1/tenants/{slug}/move',
    summary: 'Move a tenant to another template version, and change nothing else in its file',
    roles: ['operator'],
    params: slugParam,
    body: moveSchema,
    response: movedSchema,
    handle: (context) => moveTenant(context, context.params.slug, context.body),
  }),
  defineRootRoute({
    method: 'POST',
    path: '/v1/keyring/rewrap',
    summary: `Wrap ${REWRAP_PAGE} tenants' secrets under the keyring's first key`,
    roles: ['operator'],
    body: pageQuery.pick({ cursor: true }),
    response: rewrapSchema,
    handle: ({ env, body }) => rewrapPage(env, body.cursor),
  }),
  defineRootRoute({
    method: 'POST',
    path: '/v1/templates',
    summary: 'Add the next version of a template',
    roles: ['operator'],
    body: templateRequestSchema,
    maxBodyBytes: MAX_TENANT_FILE_BYTES,
    response: templateAddedSchema,
    handle: ({ env, body: { name, ...body } }) => addTemplate(env, name, body),
  }),
  defineRootRoute({
    method: 'GET',
    path: '/v1/templates',
    summary: 'List every version of every template',
    roles: ['operator'],
    query: pageQuery,
    response: listOf(templateVersionSchema),
    handle: ({ env, query }) => directoryObject(env).templates(query),
  }),
  defineRootRoute({
    method: 'GET',
    path: '/v1/templates/{name}/{version}',
    summary: 'Read one version of a template',
    roles: ['operator'],
    params: z.object({ name: templateName, version: z.coerce.number().int().min(1).describe("The version's number.") }),
    response: wholeTemplateSchema,
    handle: async ({ env, params }) => {
      const template = await directoryObject(env).template(params.name, params.version)
      if (template === null)
        throw new EgretError('not_found', 'template_not_found', 'There is no such template version.')
      return template
    },
  }),
]
