// The tenant file, and the catalogue that follows from it.

import { bindingFaults } from '../../core/config/bindings.ts'
import { egressFaults, secretFaults } from '../../core/config/references.ts'
import {
  MAX_TENANT_FILE_BYTES,
  MAX_TENANT_FILE_DEPTH,
  parseTenantFile,
  type TenantConfig,
  tenantFileSchema,
} from '../../core/config/tenant-file.ts'
import { signText } from '../../core/crypto/ed25519.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { EgretError, type Fault } from '../../core/errors.ts'
import { catalogueText } from '../../core/evidence/catalogue-signature.ts'
import { TENANT_SLUG } from '../../core/names.ts'
import { expandPolicy, versionedName } from '../../core/policy/expand.ts'
import { lockWarnings } from '../../core/policy/locks.ts'
import { ENGINE_HEADER, presetNotice } from '../../core/policy/preset-notice.ts'
import type { Engine } from '../../core/policy/vocabulary.ts'
import { Rehearsal } from '../../core/rehearsal/rehearsal.ts'
import { runTests, testFaults } from '../../core/rehearsal/tests.ts'
import { refuseFaults } from '../../core/validate.ts'
import { type ConfigWritten, configWrittenSchema, signedCatalogueSchema } from '../../core/wire/tenants.ts'
import type { Caller } from '../../tenancy/caller.ts'
import { directoryObject, tenantObject } from '../../tenancy/clients.ts'
import { checkPreconditions } from '../../tenancy/publish.ts'
import type { ConfigWrite } from '../../tenancy/tenant-service.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { readJson } from '../body.ts'
import { unfedRules } from '../heron/unfed-rules.ts'
import { defineRoute, type RootContext, type Route } from './route.ts'

interface Checked {
  config: TenantConfig
  write: ConfigWrite
  policyWarnings: Fault[]
}

/** Everything that can refuse a file happens here, before anything is stored. `kept` is a stored tenant's engine. */
async function readTenantFile({ env, request }: RootContext, slug: string, kept?: Engine): Promise<Checked> {
  const file = await readJson(request, { maxBodyBytes: MAX_TENANT_FILE_BYTES, maxDepth: MAX_TENANT_FILE_DEPTH })
  if (file === undefined) {
    throw new EgretError(
      'invalid_request',
      'invalid_json',
      'The body is empty. For a tenant with the defaults, send {}.',
    )
  }
  const config = parseTenantFile(file)
  const faults = [...egressFaults(config, env), ...bindingFaults(config.upstreams, env, slug)]
  if (faults.length > 0) throw refuseFaults('invalid_config', faults)
  const ref = versionedName(config.policy?.extends)
  const template = ref && (await directoryObject(env).template(ref.name, ref.version))
  const policy = expandPolicy(config.policy, template?.policy, config, kept)
  const failures = config.tests ? testFaults(runTests(new Rehearsal(config, template?.policy, kept), config.tests)) : []
  if (failures.length > 0) throw refuseFaults('tests_failed', failures)
  const header = (name: string): string | undefined => request.headers.get(name) ?? undefined
  const preconditions = { ifMatch: header('if-match'), ifNoneMatch: header('if-none-match') }
  const inheritsLockedRules = template?.policy.rules?.some(({ locked }) => locked)
  const texts = { config: JSON.stringify(file), policy: canonicalize(policy) }
  const weakLocks = lockWarnings(template?.policy ?? {}, () => 'policy.extends')
  return {
    config,
    policyWarnings: [...weakLocks, ...presetNotice(policy.v, config.policy?.extends)],
    write: { ...texts, extends: config.policy?.extends, inheritsLockedRules, ...preconditions },
  }
}

async function store(
  context: RootContext & { caller: Caller; tenant: { id: string; slug: string } },
  { config, write, policyWarnings }: Checked,
  secret: (name: string) => string | undefined,
): Promise<Response> {
  const { id, slug } = context.tenant
  const { lease, etag, created } = await changeTenant(context, (object) => object.writeConfig(context.caller, write))
  const { policy = '', catalogue = '' } = lease.documents
  const warnings = [...secretFaults(config, secret), ...unfedRules(config), ...policyWarnings]
  const answer: ConfigWritten = { id, slug, created, version: lease.version, etag, policy, catalogue, warnings }
  return Response.json(answer, { headers: { etag } })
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
      // The lease may be a few seconds old, and would then undo a move to a newer preset.
      const engine = await tenantObject(context.env, context.tenant.id).engine()
      return store(context, await readTenantFile(context, context.tenant.slug, engine), context.tenant.secret)
    },
    handleNewTenant: async ({ slug, ...context }) => {
      if (!TENANT_SLUG.test(slug)) {
        const message = "A tenant's slug is 1 to 63 lower-case letters, digits and hyphens, and starts with no hyphen."
        throw new EgretError('invalid_request', 'invalid_field', message, { param: 'tenant' })
      }
      const { write, ...checked } = await readTenantFile(context, slug)
      checkPreconditions(write, undefined)
      const tenant = { id: await directoryObject(context.env).claim(slug), slug }
      return store({ ...context, tenant }, { ...checked, write: { ...write, createAs: slug } }, () => undefined)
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
      return new Response(text, { headers: { ...headers, [ENGINE_HEADER]: String(tenant.policy.document.v) } })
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
]
