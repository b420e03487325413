import type { Clock } from '../gate/clock.ts'
import type { ChainName } from '../gate/journal/chain.ts'
import type { Backlog, Courier } from '../gate/journal/outbox.ts'
import { LOG } from '../gate/journal/parcel.ts'
import type { Env } from './env.ts'
import { logError } from './log.ts'
import { remote } from './rpc.ts'

export function objectClock(storage: DurableObjectStorage): Clock {
  return {
    now: () => Date.now(),
    after: (ms, run) => {
      const timer = setTimeout(run, ms)
      return () => clearTimeout(timer)
    },
    // Not awaited, so that it commits with the writes around it.
    setAlarm: (at) => void storage.setAlarm(at),
  }
}

interface BacklogKeeper {
  noteBacklog(chain: string, backlog: Backlog): void
}

export function queueCourier(env: Env): Courier {
  return {
    send: async (parcel) => {
      try {
        await (parcel.destination === LOG ? env.EVIDENCE : env.OUTBOUND).send(parcel)
      } catch (error) {
        logError('egret.queue.send_failed', error, { 'egret.tenant.id': parcel.tenant })
        throw error
      }
    },
    reportBacklog: ({ tenant, chain }: ChainName, backlog) => {
      const activity = remote<BacklogKeeper, string>(env.ACTIVITY, tenant, tenant)
      activity.noteBacklog(chain, backlog).catch(() => undefined)
    },
  }
}
