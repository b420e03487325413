import { DurableObject } from 'cloudflare:workers'
import { durationMs } from '../core/duration.ts'
import { Gate } from '../gate/gate.ts'
import type { ChainName } from '../gate/journal/chain.ts'
import { SESSION_INFO } from '../gate/session/info.ts'
import { HeronAuthority } from '../outbound/authority/client.ts'
import { withConnectionLimit } from '../outbound/connections.ts'
import { StoredSessions } from '../outbound/mcp/stored-sessions.ts'
import { createUpstreams } from '../outbound/upstreams.ts'
import type { Env } from '../platform/env.ts'
import { objectClock, queueSender } from '../platform/journal-ports.ts'
import { logError } from '../platform/log.ts'
import { expose, type Remote, remote, rpcResult } from '../platform/rpc.ts'
import { SqlSessionStore } from '../platform/sql-session.ts'
import { isTenantNotFound } from '../tenancy/lease.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { activityOf } from './activity.ts'
import { meterOf } from './meter.ts'
import type { Wipeable } from './trimmed.ts'

interface SessionAddress extends ChainName {
  /** The tenant's version as the caller saw it. The object may run in an isolate whose lease is older. */
  version?: number
}

export type SessionClient = Remote<Omit<Gate, 'alarm'> & Wipeable>

export function sessionOf(env: Env, tenant: { id: string; version?: number }, locator: string): SessionClient {
  const address: SessionAddress = { tenant: tenant.id, chain: locator, version: tenant.version }
  return remote(env.SESSION, `${tenant.id}/${locator}`, address)
}

/**
 * One session: its calls, its context and its chain of records.
 *
 * @example
 * ```ts
 * export { SessionObject } from 'egret-gateway/worker'
 * ```
 */
export class SessionObject extends DurableObject<Env> {
  readonly #waitUntil: WaitUntil = (work) => this.ctx.waitUntil(work)
  readonly #outboundEnv: Env = withConnectionLimit(this.env)
  readonly #upstreamSessions = new StoredSessions(this.ctx.storage.kv)
  #gate: Gate | undefined
  #minVersion = 0

  static {
    expose(SessionObject, Gate, (object, address: SessionAddress) => object.#gateOf(address))
  }

  wipe(): Promise<unknown> {
    return rpcResult('wipe', () => this.#wipe())
  }

  override async alarm(): Promise<void> {
    const name = this.ctx.storage.kv.get<ChainName>(SESSION_INFO)
    if (name === undefined) return
    // A session that no log had yet heard of is missed when its tenant is deleted, and removes itself here.
    const tenant = await this.#tenant(name.tenant).catch((error: unknown) =>
      isTenantNotFound(error) ? null : undefined,
    )
    if (tenant === null) return this.#wipe()
    if (tenant) this.#upstreamSessions.forget(Date.now() - durationMs(tenant.config.retention.details))
    // The gate has set the next alarm itself, which a throw would replace with the platform's few retries.
    await this.#gateOf(name)
      .alarm()
      .catch((error: unknown) => logError('egret.alarm.failed', error, { 'egret.tenant.id': name.tenant }))
  }

  #gateOf({ tenant, chain, version = 0 }: SessionAddress): Gate {
    this.#minVersion = Math.max(this.#minVersion, version)
    const { env } = this
    this.#gate ??= new Gate(
      { tenant, chain },
      {
        store: new SqlSessionStore(this.ctx.storage),
        clock: objectClock(this.ctx.storage),
        sender: queueSender(env),
        tenant: () => this.#tenant(tenant),
        upstreams: createUpstreams(this.#outboundEnv, this.#waitUntil, this.#upstreamSessions),
        authority: new HeronAuthority(this.#outboundEnv),
        meter: meterOf(env, tenant),
        index: activityOf(env, tenant),
        onErased: () => this.#upstreamSessions.forget(),
        onError: (error) => logError('egret.gate.failed', error, { 'egret.tenant.id': tenant }),
      },
    )
    return this.#gate
  }

  #tenant(id: string): Promise<LeasedTenant> {
    return tenantById(this.env, id, { minVersion: this.#minVersion, waitUntil: this.#waitUntil })
  }

  async #wipe(): Promise<void> {
    this.#gate = undefined
    this.#upstreamSessions.forget()
    await this.ctx.storage.deleteAll()
  }
}
