import type { Clock } from '../gate/clock.ts'
import type { ChainName } from '../gate/journal/chain.ts'
import { LOG } from '../gate/journal/message.ts'
import type { Backlog, Sender } from '../gate/journal/outbox.ts'
import type { Env } from './env.ts'
import { logError } from './log.ts'
import { remote } from './rpc.ts'

export function objectClock(storage: DurableObjectStorage): Clock {
  let inherited: number | undefined
  let hasSet = false
  // Reading the alarm is free, and saves a write where it is already set early enough.
  storage.getAlarm().then(
    (at) => {
      inherited = at ?? undefined
    },
    () => undefined,
  )
  return {
    now: () => Date.now(),
    after: (ms, run) => {
      const timer = setTimeout(run, ms)
      return () => clearTimeout(timer)
    },
    setAlarm: (at) => {
      hasSet = true
      // Not awaited, so that it commits with the writes around it.
      void storage.setAlarm(at)
    },
    inheritedAlarm: () => (hasSet ? undefined : inherited),
  }
}

interface BacklogKeeper {
  noteBacklog(chain: string, backlog: Backlog): void
}

export function queueSender(env: Env): Sender {
  return {
    send: async (message) => {
      try {
        await (message.destination === LOG ? env.EVIDENCE : env.OUTBOUND).send(message)
      } catch (error) {
        logError('egret.queue.send_failed', error, { 'egret.tenant.id': message.tenant })
        throw error
      }
    },
    reportBacklog: ({ tenant, chain }: ChainName, backlog) => {
      const activity = remote<BacklogKeeper, string>(env.ACTIVITY, tenant, tenant)
      activity.noteBacklog(chain, backlog).catch(() => undefined)
    },
  }
}
