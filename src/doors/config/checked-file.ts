// Everything that can refuse a tenant file, and what is said of one that is taken.
import { bindingFaults } from '../../core/config/bindings.ts'
import { egressFaults, secretFaults } from '../../core/config/references.ts'
import {
  MAX_TENANT_FILE_BYTES,
  MAX_TENANT_FILE_DEPTH,
  parseTenantFile,
  type TenantConfig,
} from '../../core/config/tenant-file.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { EgretError, type Fault } from '../../core/errors.ts'
import { missingBucketFaults, movedFaults } from '../../core/jurisdiction.ts'
import { expandPolicy, type Policy, versionedName } from '../../core/policy/expand.ts'
import { presetNotice } from '../../core/policy/preset-notice.ts'
import type { Engine } from '../../core/policy/vocabulary.ts'
import { Rehearsal } from '../../core/rehearsal/rehearsal.ts'
import { runTests, testFaults } from '../../core/rehearsal/tests.ts'
import { chainOf } from '../../core/template/chain.ts'
import { inherit } from '../../core/template/inherit.ts'
import { refuseFaults } from '../../core/validate.ts'
import type { ConfigWritten } from '../../core/wire/tenants.ts'
import type { Env } from '../../platform/env.ts'
import type { Caller } from '../../tenancy/caller.ts'
import { directoryObject, tenantObject } from '../../tenancy/clients.ts'
import type { ConfigWrite } from '../../tenancy/config-write.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { readJson } from '../body.ts'
import { heronWarnings } from '../heron/warnings.ts'

export interface CheckedFile {
  config: TenantConfig
  policy: Policy
  write: ConfigWrite
  warnings: Fault[]
}

export async function readFileBody(request: Request): Promise<unknown> {
  const file = await readJson(request, { maxBodyBytes: MAX_TENANT_FILE_BYTES, maxDepth: MAX_TENANT_FILE_DEPTH })
  if (file !== undefined) return file
  throw new EgretError('invalid_request', 'invalid_json', 'The body is empty. For a tenant with the defaults, send {}.')
}

/** Stores nothing. `kept` is the version of a preset that is named without one. */
async function checkFile(
  env: Env,
  { slug, secret }: Pick<LeasedTenant, 'slug' | 'secret'>,
  file: unknown,
  kept?: Engine,
): Promise<CheckedFile> {
  const { policy: { extends: extended } = {}, values } = parseTenantFile(file)
  const ref = versionedName(extended)
  const template = ref && (await directoryObject(env).template(ref.name, ref.version))
  const { config, policies, locks, place, ...inherited } = inherit(file, chainOf(template))
  refuseAny([...egressFaults(config, env), ...bindingFaults(config.upstreams, env, slug)].map(place))
  const policy = expandPolicy(config.policy, policies, config, kept)
  const failures = config.tests ? testFaults(runTests(new Rehearsal(config, policies, kept), config.tests)) : []
  if (failures.length > 0) throw refuseFaults('tests_failed', failures.map(place))
  const [written, merged] = [JSON.stringify(file), template ? JSON.stringify(inherited.file) : undefined]
  const texts = { config: written, merged: merged === written ? undefined : merged, policy: canonicalize(policy) }
  return {
    config,
    policy,
    warnings: [...secretFaults(config, secret).map(place), ...inherited.warnings, ...presetNotice(policy.v, extended)],
    write: { ...texts, extends: extended, locks, values },
  }
}

function refuseAny(faults: Fault[]): void {
  if (faults.length > 0) throw refuseFaults('invalid_config', faults)
}

export async function checkFirstFile(env: Env, slug: string, file: unknown): Promise<CheckedFile> {
  const checked = await checkFile(env, { slug, secret: () => undefined }, file)
  refuseAny(missingBucketFaults(env, checked.config.jurisdiction))
  return checked
}

/** Without `kept`, the tenant keeps its engine. */
export async function checkNextFile(
  env: Env,
  tenant: LeasedTenant,
  file: unknown,
  kept?: Engine,
): Promise<CheckedFile> {
  // The lease may be a few seconds old, and would then undo a move to a newer preset.
  const checked = await checkFile(env, tenant, file, kept ?? (await tenantObject(env, tenant.id).engine()))
  refuseAny(movedFaults(tenant.id, checked.config.jurisdiction))
  return { ...checked, warnings: [...checked.warnings, ...(await heronWarnings(env, tenant, checked.config))] }
}

export async function putInForce(
  context: { env: Env; caller: Caller; tenant: { id: string; slug: string }; waitUntil: WaitUntil },
  { config, write, warnings }: CheckedFile,
  terms: Partial<ConfigWrite>,
): Promise<ConfigWritten> {
  const { id, slug } = context.tenant
  // A racing or unfinished creation may have given the slug an id in another jurisdiction.
  refuseAny(movedFaults(id, config.jurisdiction))
  const { lease, ...written } = await changeTenant(context, (object) =>
    object.writeConfig(context.caller, { ...write, ...terms }),
  )
  const { policy = '', catalogue = '' } = lease.documents
  return { id, slug, ...written, version: lease.version, policy, catalogue, warnings }
}
