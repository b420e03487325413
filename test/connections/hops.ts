// The real bundle, noting each call that is made to an object.
import { join } from 'node:path'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'

const WRAPPER = `
  import { env } from 'cloudflare:workers'
  import worker from './worker.js'
  export * from './worker.js'
  const hops = []
  for (const [kind, binding] of Object.entries(env)) {
    if (binding.constructor.name !== 'DurableObjectNamespace') continue
    const getByName = binding.getByName.bind(binding)
    const get = (stub, method) => (...args) => {
      hops.push(kind + ' ' + method)
      return stub[method](...args)
    }
    binding.getByName = (name) => new Proxy(getByName(name), { get })
  }
  export default {
    queue: worker.queue,
    fetch: (request, ...rest) =>
      request.url.endsWith('/hops') ? Response.json(hops.splice(0)) : worker.fetch(request, ...rest),
  }`

export const withHopCount: DevServerOptions['adjust'] = (worker: any) => ({
  ...worker,
  modules: [{ type: 'ESModule', path: join(worker.modulesRoot, 'dist/hops.js'), contents: WRAPPER }, ...worker.modules],
})

/** Delivery to the log and the renewal of leases go on in the background, whatever is called. */
const BACKGROUND = /^(LEDGER|ACTIVITY) | (confirm|lease)$/

export async function countedHops(gateway: { url: string }, work: () => Promise<unknown>): Promise<string[]> {
  const take = async () => (await (await fetch(`${gateway.url}/hops`)).json()) as string[]
  await take()
  await work()
  return (await take()).filter((hop) => !BACKGROUND.test(hop))
}
