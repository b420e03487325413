import { isoTime } from '../../core/duration.ts'
import { logOrigin, verifierKey } from '../../core/evidence/checkpoint.ts'
import { type WitnessReport, witnessReportSchema } from '../../core/wire/witnesses.ts'
import { ledgerOf } from '../../objects/ledger.ts'
import { witnessLogKey } from '../../outbound/witness.ts'
import type { Visit } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'

async function witnessReport({ env, tenant }: Visit): Promise<WitnessReport> {
  const origin = logOrigin(tenant.id)
  const { size, progress } = await ledgerOf(env, tenant.id).witnessProgress()
  const witnesses = (tenant.config.witnesses ?? []).map(({ url, key }) => {
    const { size = 0, cosignedAt, failure } = progress[key] ?? {}
    return {
      name: key.split('+')[0] as string,
      url,
      key,
      size,
      cosigned_at: cosignedAt === undefined ? undefined : isoTime(cosignedAt),
      failure: failure?.code,
      retry_at: failure && isoTime(failure.retryAt),
    }
  })
  return { origin, log_key: verifierKey(origin, (await witnessLogKey(tenant)).publicKey), size, witnesses }
}

export const witnessRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/witnesses',
    summary: 'The origin and key to give a witness, and how much of the log each witness has cosigned',
    roles: ['admin', 'auditor'],
    response: witnessReportSchema,
    handle: witnessReport,
  }),
]
