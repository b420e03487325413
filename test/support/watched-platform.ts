import { join } from 'node:path'
import type { V4WorkerOptions } from 'miniflare'

// Stands in for Cloudflare's jurisdictions, which workerd lacks: a name gives another object in each of them.
const WRAPPER = `
  import worker from './worker.js'
  import { env } from 'cloudflare:workers'
  export * from './worker.js'
  export default worker

  const told = new Set()
  const tell = (line) => told.has(line) || (told.add(line), console.log(line))
  const namespace = Object.getPrototypeOf(env.SESSION)
  const { getByName } = namespace
  const reach = (from, where, name) => {
    tell('reached ' + where + ' ' + Object.keys(env).find((binding) => env[binding] === from) + ' ' + name)
    return getByName.call(from, where + '|' + name)
  }
  namespace.getByName = function (name) { return reach(this, 'anywhere', name) }
  namespace.jurisdiction = function (where) { return { getByName: (name) => reach(this, where, name) } }
  for (const other of ['get', 'idFromName', 'newUniqueId']) namespace[other] = () => { throw new Error(other) }
`

/** For `startGateway({ adjust })`. Logs `reached WHERE BINDING NAME` once for each object. */
export function withJurisdictions(worker: V4WorkerOptions): V4WorkerOptions {
  const { modules, modulesRoot } = worker as any
  const wrapper = { type: 'ESModule', path: join(modulesRoot, 'dist/watched.js'), contents: WRAPPER }
  return { ...worker, modules: [wrapper, ...modules] } as V4WorkerOptions
}
