// What `egret doctor` cannot see through a tenant's routes, because the gateway carries on without it.
import * as z from 'zod'
import { randomId } from '../../core/ids.ts'
import { bucketBinding, JURISDICTIONS, type Jurisdiction } from '../../core/jurisdiction.ts'
import { type BindingsReport, bindingsReportSchema, PROBE } from '../../core/wire/diagnostics.ts'
import { packMessage } from '../../gate/journal/message.ts'
import type { Env } from '../../platform/env.ts'
import { logError } from '../../platform/log.ts'
import { directoryObject } from '../../tenancy/clients.ts'
import { listedTenant } from './operator.ts'
import { defineRootRoute, type Route } from './route.ts'

type BindingName = Exclude<keyof Env, `EGRET_${string}`>

/** The shortest life that KV gives a key. Deleting the key at once would pass its limit of one write a second. */
const PROBE_TTL_SECONDS = 60

/** For each binding, a method that its kind has. */
const METHODS: Record<BindingName, string> = {
  DIRECTORY: 'getByName',
  TENANT: 'getByName',
  SESSION: 'getByName',
  LEDGER: 'getByName',
  ACTIVITY: 'getByName',
  METER: 'getByName',
  BREAKER: 'getByName',
  AGENT: 'getByName',
  DEEDS: 'getByName',
  SNAPSHOTS: 'getWithMetadata',
  LOG: 'head',
  LOG_EU: 'head',
  LOG_US: 'head',
  LOG_FEDRAMP: 'head',
  EVIDENCE: 'sendBatch',
  OUTBOUND: 'sendBatch',
}

async function statusOf(env: Env, name: BindingName): Promise<BindingsReport['bindings'][number]['status']> {
  if (typeof Reflect.get(Object(env[name]), METHODS[name]) !== 'function') return 'missing'
  const key = `v1/probe/${randomId('req')}`
  try {
    if (METHODS[name] === 'head') await (env[name] as R2Bucket).head(key)
    if (name === 'SNAPSHOTS') {
      await env.SNAPSHOTS.put(key, '', { expirationTtl: PROBE_TTL_SECONDS })
      // KV may hide a write for a minute, so only an error counts.
      await env.SNAPSHOTS.get(key)
    }
    return 'ok'
  } catch (error) {
    logError('egret.binding.failed', error, { 'egret.binding': name })
    return 'failing'
  }
}

export const diagnosticRoutes: Route[] = [
  defineRootRoute({
    method: 'POST',
    path: '/v1/diagnostics/bindings',
    summary: "Try the Worker's bindings",
    roles: ['operator'],
    response: bindingsReportSchema,
    handle: async ({ env }): Promise<BindingsReport> => {
      const served = await directoryObject(env)
        .jurisdictions()
        .catch((): Jurisdiction[] => [])
      const unused: string[] = JURISDICTIONS.filter((one) => !served.includes(one)).map(bucketBinding)
      // A jurisdiction's bucket may be left out until a tenant lives there.
      const names = (Object.keys(METHODS) as BindingName[]).filter((name) => env[name] || !unused.includes(name))
      return {
        bindings: await Promise.all(names.map(async (name) => ({ name, status: await statusOf(env, name) }))),
        allows_loopback: env.EGRET_ALLOW_LOOPBACK === 'true',
      }
    },
  }),
  defineRootRoute({
    method: 'POST',
    path: '/v1/diagnostics/dead-letter',
    summary: `Send a message that fails in the outbound queue. The tenant's status then counts it, under "${PROBE}"`,
    roles: ['operator'],
    body: z.strictObject({ tenant: z.string().describe("The tenant's slug.") }),
    response: z.object({ sent: z.literal(true).describe('The message is in the queue.') }),
    handle: async ({ env, body }) => {
      const { id } = await listedTenant(env, body.tenant)
      await env.OUTBOUND.send(packMessage({ tenant: id, chain: PROBE }, PROBE, 0, []))
      return { sent: true }
    },
  }),
]
