// The queue's side: signs what a session has to file, and sends it.
import { DAY } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { Errand, Filing } from '../../gate/filings.ts'
import type { Env } from '../../platform/env.ts'
import { log } from '../../platform/log.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { closeRequest, executionRequest } from './bodies.ts'
import { warnOfSignature } from './client.ts'
import { lineTo, send } from './transport.ts'

const GIVE_UP_AFTER_MS = 30 * DAY

/** Resolves once the filing needs no more attempts. One that can never be taken must not hold up those behind it. */
export async function deliverFiling(
  env: Env,
  tenant: LeasedTenant,
  filing: Filing,
  prepare: (filing: Filing) => Promise<Errand>,
): Promise<void> {
  try {
    const line = lineTo(env, tenant, 'filing')
    const errand = await prepare(filing)
    if (errand === null) return
    const request =
      'close' in errand ? closeRequest(errand.close) : await executionRequest(tenant.signer, errand.statement)
    warnOfSignature(line, await send(line, request))
  } catch (error) {
    const isFinal = error instanceof EgretError && error.type === 'unprocessable'
    if (!isFinal && Date.now() - filing.at < GIVE_UP_AFTER_MS) throw error
    const cause = error instanceof EgretError ? error.code : 'internal_error'
    log('warn', 'egret.authority.abandoned', { 'egret.tenant.id': tenant.id, 'error.type': cause })
  }
}
