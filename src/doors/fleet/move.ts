// Moves one tenant to another template version. It is one commit, and safe to repeat, so a rollout keeps no state.
import type { TenantFile } from '../../core/config/tenant-file.ts'
import { EgretError } from '../../core/errors.ts'
import type { Move, Moved } from '../../core/wire/fleet.ts'
import type { Env } from '../../platform/env.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { tenantBySlug } from '../../tenancy/tenants.ts'
import { OPERATOR } from '../authenticate.ts'
import { checkNextFile, putInForce } from '../config/checked-file.ts'

export async function moveTenant(
  { env, waitUntil }: { env: Env; waitUntil: WaitUntil },
  slug: string,
  { dry_run, ...move }: Move,
): Promise<Moved> {
  const tenant = await tenantBySlug(env, slug, waitUntil)
  const object = tenantObject(env, tenant.id)
  const { text, etag } = await object.config()
  const file: TenantFile = JSON.parse(text)
  const present = file.policy?.extends
  if (present === move.to) return { moved: false, warnings: [] }
  const rollout = move.back ? (await object.overview()).rollout : undefined
  if (present !== move.from || (move.back && rollout?.from !== move.to)) {
    const cause = present === move.from ? `no rollout moved it from ${move.to}` : `not ${move.from}`
    const message = `This tenant extends ${present ?? 'default'}, and ${cause}.`
    throw new EgretError('precondition_failed', 'config_changed', message, { param: 'from' })
  }
  // On the way back, a preset that is named without a version must mean what it meant before.
  const next = { ...file, policy: { ...file.policy, extends: move.to } }
  const checked = await checkNextFile(env, tenant, next, rollout?.engine)
  if (dry_run) await object.checkExtension(OPERATOR, { ...checked.write, move })
  else await putInForce({ env, waitUntil, tenant, caller: OPERATOR }, checked, { ifMatch: etag, move })
  return { moved: !dry_run, warnings: checked.warnings }
}
