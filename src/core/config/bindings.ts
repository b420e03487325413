// Upstreams that are reached through one of the Worker's bindings, which the operator grants to tenants by slug.
import * as z from 'zod'
import { type Fault, formatPath } from '../errors.ts'

export const BINDING_NAME: RegExp = /^[A-Z][A-Z0-9_]{0,63}$/

export const bindingName = z
  .string()
  .regex(BINDING_NAME, 'must be the name of a binding, in capitals, digits and _')
  .describe('Send requests through this Workers VPC or service binding, which the operator has granted to the tenant.')

export interface BindingEnv {
  /** `BINDING=slug`, comma-separated. */
  EGRET_BINDING_GRANTS?: string
}

export interface Binding {
  fetch(url: string | URL, init: RequestInit): Promise<Response>
}

/** One wording for a binding that is missing and one that is another's, so that a tenant cannot learn which exist. */
export const NOT_GRANTED = "is not granted to this tenant. The operator grants it with egret deploy's --grant"

export function grantedBinding(env: BindingEnv, slug: string, name: string): Binding | undefined {
  const isGranted = (env.EGRET_BINDING_GRANTS ?? '').split(/[\s,]+/).includes(`${name}=${slug}`)
  const binding = isGranted ? (env as Record<string, Partial<Binding> | undefined>)[name] : undefined
  return typeof binding?.fetch === 'function' ? (binding as Binding) : undefined
}

export function bindingFaults(upstreams: Record<string, { binding?: string }>, env: BindingEnv, slug: string): Fault[] {
  return Object.entries(upstreams)
    .filter(([, { binding }]) => binding !== undefined && !grantedBinding(env, slug, binding))
    .map(([name]) => ({ path: formatPath(['upstreams', name, 'binding']), message: NOT_GRANTED }))
}

/** A binding leads only to its own service, so the origin of its upstream need not be public. */
export function isBoundUrl(upstream: { binding?: string; mcp?: string; http?: string }, url: string | URL): boolean {
  if (upstream.binding === undefined) return false
  const { origin, username, password } = new URL(url)
  return origin === new URL(upstream.mcp ?? upstream.http ?? '').origin && username === '' && password === ''
}
