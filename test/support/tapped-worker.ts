// The real bundle, with a tap in front of its queue consumer that sees every batch and can make it fail.
import { join } from 'node:path'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'

const WRAPPER = `
  import worker from './worker.js'
  export * from './worker.js'
  export default {
    fetch: worker.fetch,
    async queue(batch, env, context) {
      const body = JSON.stringify({ queue: batch.queue, bodies: batch.messages.map((queued) => queued.body) })
      if (!(await env.TAP.fetch('http://tap/', { method: 'POST', body })).ok) throw new Error('The consumer is down.')
      return worker.queue(batch, env, context)
    },
  }`

export function queueTap() {
  const tap = { messages: [] as any[], isDown: false }
  const adjust: DevServerOptions['adjust'] = (worker: any) => ({
    ...worker,
    modules: [
      { type: 'ESModule', path: join(worker.modulesRoot, 'dist/tapped.js'), contents: WRAPPER },
      ...worker.modules,
    ],
    serviceBindings: {
      async TAP(request: any) {
        const { queue, bodies } = await request.json()
        tap.messages.push(...bodies)
        return new Response(null, { status: tap.isDown && !queue.endsWith('-dead') ? 500 : 200 })
      },
    },
  })
  return { tap, adjust }
}
