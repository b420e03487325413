// The real bundle, which lists in the header `hops` the object calls and KV reads made for a request that has it.
import { join } from 'node:path'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'

const WRAPPER = `
  import worker from './worker.js'
  export * from './worker.js'
  function counting(env, hops) {
    const noting = (name, target) =>
      new Proxy({}, { get: (_, method) => (...args) => (hops.push(name + '.' + method), target[method](...args)) })
    const objects = Object.entries(env)
      .filter(([, binding]) => binding.idFromName && binding.constructor.name === 'DurableObjectNamespace')
      .map(([name, binding]) => [name, { getByName: (id) => noting(name, binding.getByName(id)) }])
    return { ...env, ...Object.fromEntries(objects), SNAPSHOTS: noting('KV', env.SNAPSHOTS) }
  }
  export default {
    queue: worker.queue,
    async fetch(request, env, context) {
      if (!request.headers.has('hops')) return worker.fetch(request, env, context)
      const hops = []
      const answer = await worker.fetch(request, counting(env, hops), context)
      return new Response(await answer.text(), { status: answer.status, headers: { hops: hops.join() } })
    },
  }`

export const countHops: DevServerOptions['adjust'] = (worker: any) => ({
  ...worker,
  modules: [{ type: 'ESModule', path: join(worker.modulesRoot, 'dist/hops.js'), contents: WRAPPER }, ...worker.modules],
})
