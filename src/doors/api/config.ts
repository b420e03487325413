// The tenant file, and the catalogue that follows from it.
import { tenantFileSchema } from '../../core/config/tenant-file.ts'
import { signText } from '../../core/crypto/ed25519.ts'
import { EgretError } from '../../core/errors.ts'
import { catalogueText } from '../../core/evidence/catalogue-signature.ts'
import { TENANT_SLUG } from '../../core/names.ts'
import { type ConfigWritten, configWrittenSchema, signedCatalogueSchema } from '../../core/wire/tenants.ts'
import { directoryObject, tenantObject } from '../../tenancy/clients.ts'
import { checkPreconditions, type Preconditions } from '../../tenancy/publish.ts'
import { checkFirstFile, checkNextFile, putInForce, readFileBody } from '../config/checked-file.ts'
import { candidateRoutes } from './candidate.ts'
import { configHistoryRoutes } from './config-history.ts'
import { configReviewRoutes } from './config-review.ts'
import { defineRoute, type Route } from './route.ts'

function preconditionsOf({ headers }: Request): Preconditions {
  return { ifMatch: headers.get('if-match') ?? undefined, ifNoneMatch: headers.get('if-none-match') ?? undefined }
}

function answer(written: ConfigWritten): Response {
  return Response.json(written, { headers: { etag: written.etag } })
}

export const configRoutes: Route[] = [
  defineRoute({
    method: 'PUT',
    path: '/v1/config',
    summary: "Replace the tenant file. The operator's first one creates the tenant",
    roles: ['admin'],
    headers: { 'If-Match': 'The ETag of the file that this one replaces.', 'If-None-Match': '`*` only creates.' },
    documentedBody: tenantFileSchema,
    response: configWrittenSchema,
    handle: async (context) => {
      const { env, tenant, request } = context
      const checked = await checkNextFile(env, tenant, await readFileBody(request))
      return answer(await putInForce(context, checked, preconditionsOf(request)))
    },
    handleNewTenant: async ({ slug, ...context }) => {
      if (!TENANT_SLUG.test(slug)) {
        const message = "A tenant's slug is 1 to 63 lower-case letters, digits and hyphens, and starts with no hyphen."
        throw new EgretError('invalid_request', 'invalid_field', message, { param: 'tenant' })
      }
      const checked = await checkFirstFile(context.env, slug, await readFileBody(context.request))
      const preconditions = preconditionsOf(context.request)
      checkPreconditions(preconditions, undefined)
      const tenant = { id: await directoryObject(context.env).claim(slug, checked.config.jurisdiction), slug }
      return answer(await putInForce({ ...context, tenant }, checked, { ...preconditions, createAs: slug }))
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/config',
    summary: 'Read the tenant file, as it was written',
    roles: ['admin'],
    response: tenantFileSchema,
    handle: async ({ env, tenant }) => {
      const { text, etag } = await tenantObject(env, tenant.id).config()
      const headers = { 'content-type': 'application/json', 'cache-control': 'no-store', etag }
      return new Response(text, { headers })
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/catalogue',
    summary: "Read the catalogue in force, signed with the tenant's key",
    roles: ['admin', 'platform', 'auditor'],
    response: signedCatalogueSchema,
    handle: async ({ tenant: { id, catalogue, signer } }) => ({
      catalogue: catalogue.document,
      hash: catalogue.hash,
      kid: signer.kid,
      signature: await signText(signer, catalogueText(id, catalogue.hash)),
    }),
  }),
  ...configReviewRoutes,
  ...candidateRoutes,
  ...configHistoryRoutes,
]
