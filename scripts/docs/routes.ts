// The Worker's table of routes, read in Node. No handler runs, so the runtime's own module can be a stand-in.
import { registerHooks } from 'node:module'
import type * as z from 'zod'

/** What the reference reads of a route. The Worker's own type needs the Worker's globals. */
export interface Route {
  scope: 'tenant' | 'root'
  method: string
  path: string
  summary: string
  roles?: readonly string[]
  sessionTokens?: false
  isReport?: true
  params?: z.ZodType
  query?: z.ZodType
  body?: z.ZodType
  documentedBody?: z.ZodType
  headers?: Record<string, string>
  response?: z.ZodType
  produces?: string
  maxBodyBytes?: number
  maxDepth?: number
}

const RUNTIME = 'data:text/javascript,export class DurableObject {}'

registerHooks({
  resolve: (specifier, context, next) => next(specifier === 'cloudflare:workers' ? RUNTIME : specifier, context),
})

const fromDoors = (file: string) => import(new URL(`../../src/doors/${file}`, import.meta.url).href)

export const { routeGroups }: { routeGroups: Record<string, Route[]> } = await fromDoors('api/routes.ts')
export const { DEFAULT_BODY_BYTES, DEFAULT_DEPTH }: { DEFAULT_BODY_BYTES: number; DEFAULT_DEPTH: number } =
  await fromDoors('body.ts')

export function nameOf({ method, path }: Route): string {
  return `${method} ${path.replace('+}', '}')}`
}
