// Why an admin stopped a call. The agent is never told, so the action itself does not say.
import type { RecordBody } from '../../core/evidence/record.ts'
import type { ActionView } from '../../core/wire/action.ts'
import type { StopView } from '../../core/wire/controls.ts'
import { coveringStop } from '../../gate/action/stops.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { leasedStop } from '../../tenancy/controls.ts'
import { mayCall } from '../api.ts'
import type { ConsoleVisit } from '../page.ts'
import { Notice } from '../ui/parts.tsx'
import { type Html, Text } from '../ui/text.tsx'

/** A stop that has been lifted is found among this many of the tenant's newest records. */
const RECORDS_SEARCHED = 1000

/** Newest first, and then those in force, which may be older than any of them. */
async function placedStops({ env, tenant }: ConsoleVisit): Promise<StopView[]> {
  const object = tenantObject(env, tenant.id)
  const [{ next }, inForce] = await Promise.all([object.head(), object.stops()])
  const records = await object.records(Math.max(0, next - RECORDS_SEARCHED), next)
  const logged = records.toReversed().flatMap(({ body, detail }) => {
    const record: RecordBody = JSON.parse(body)
    if (record.type !== 'admin' || record.event !== 'stop.placed') return []
    return [{ ...record.data, reason: detail?.reason, by: detail?.by, at: record.at } as StopView]
  })
  return [...logged, ...inForce]
}

/** Null unless a stop refused the call and the visitor may read stops. */
export async function stopReason(visit: ConsoleVisit, action: ActionView): Promise<Html | null> {
  const { refusal, ended_at = '', agent, tool, called_as: calledAs } = action
  if (refusal?.by !== 'stop' || !mayCall(visit.caller, 'GET /v1/stops')) return null
  const earlier = (await placedStops(visit))
    .filter(({ scope, at }) => refusal.code === `${scope}_stopped` && at <= ended_at)
    .map((view) => ({ ...view, ...leasedStop(view) }))
  const stop = coveringStop(visit.tenant, earlier, { agent, tool, calledAs })
  if (!stop) return null
  return (
    <Notice tone="warn">
      <Text>{stop.by ?? 'An admin'}</Text> had stopped this {stop.scope}
      {stop.reason ? (
        <>
          :{' '}
          <q>
            <Text>{stop.reason}</Text>
          </q>
        </>
      ) : (
        ', and gave no reason.'
      )}
    </Notice>
  )
}
