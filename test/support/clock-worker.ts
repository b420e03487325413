// The real bundle, on a clock that a test can set back, so that what it stores has really aged.
import { join } from 'node:path'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'

/** Alarms keep real time. One set in the past rings within two seconds, and so notices when the clock has moved on. */
const WRAPPER = `
  import worker, { TenantObject as Tenant } from './worker.js'
  export * from './worker.js'
  const realNow = Date.now
  let behind = 0
  Date.now = () => realNow() - behind
  let setAlarm
  // Every object's storage has one prototype, and a tenant's object is the first that could set an alarm.
  export class TenantObject extends Tenant {
    constructor(state, env) {
      const storage = Object.getPrototypeOf(state.storage)
      setAlarm ??= storage.setAlarm
      storage.setAlarm = function (at) {
        return setAlarm.call(this, behind === 0 ? at : Math.min(at + behind, realNow() + 2000))
      }
      super(state, env)
    }
  }
  export default {
    queue: worker.queue,
    fetch(request, env, context) {
      const { pathname, searchParams } = new URL(request.url)
      if (pathname !== '/clock') return worker.fetch(request, env, context)
      behind = Number(searchParams.get('behind'))
      return new Response(null, { status: 204 })
    },
  }`

export const withClock: DevServerOptions['adjust'] = (worker: any) => ({
  ...worker,
  modules: [
    { type: 'ESModule', path: join(worker.modulesRoot, 'dist/clocked.js'), contents: WRAPPER },
    ...worker.modules,
  ],
})

/** Sets the whole gateway's clock `ms` behind real time. Go back before making a tenant, and from then on only forward. */
export async function setClockBack(gateway: { url: string }, ms: number) {
  const { status } = await fetch(`${gateway.url}/clock?behind=${ms}`)
  if (status !== 204) throw new Error('This gateway was not started with `adjust: withClock`.')
}
