import { Connection, gatewayUrlOf } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { allowed, held, latency, refused, replayed, stopped } from './calls.ts'
import { type Check, Fault, type Subject } from './check.ts'
import { bucket, bundle, evidenceQueue, outboundQueue } from './evidence.ts'
import type { Limits } from './limits.ts'
import { bindings, creation, keyring, operator, removal, secrets } from './setup.ts'
import { TrialTenant } from './trial-tenant.ts'

export interface Result {
  check: string
  status: 'ok' | 'failed' | 'skipped'
  detail: string
  remedy?: string
}

/** The bundle comes after the bucket, so that most of its records have been through R2. */
const CHECKS: Check[] = [
  ...[secrets, operator, bindings, keyring, creation],
  ...[allowed, refused, held, replayed, latency, stopped],
  ...[evidenceQueue, outboundQueue, bucket, bundle],
]

async function resultOf({ name, run, remedy }: Check, subject: Subject): Promise<Result> {
  try {
    return { check: name, status: 'ok', detail: await run(subject) }
  } catch (error) {
    const own = error instanceof Fault ? error.remedy : undefined
    return { check: name, status: 'failed', detail: (error as Error).message, remedy: own ?? remedy }
  }
}

/** Gives each check's result as it is known. Once `signal` aborts, only the tenant's removal is still begun. */
export async function* examine(options: ConnectionOptions & Limits, signal?: AbortSignal): AsyncGenerator<Result> {
  const url = gatewayUrlOf(options)
  const apiKey = options.apiKey ?? (process.env.EGRET_OPERATOR_KEY || process.env.EGRET_API_KEY)
  if (!apiKey)
    throw new CommandFailure("Give the operator's key in EGRET_OPERATOR_KEY, or with --api-key.", EXIT_MISUSE)
  const gateway = new Connection({ apiKey }, url)
  const tenant = new TrialTenant(gateway, apiKey)
  const subject: Subject = { gateway, tenant, wait: options.wait, maxLatency: options.maxLatency, signal }
  const passed = new Set<string>()
  for (const check of CHECKS) {
    const unmet = check.needs.find((name) => !passed.has(name))
    const result: Result = unmet
      ? { check: check.name, status: 'skipped', detail: `It needs "${unmet}" to pass.` }
      : await resultOf(check, subject)
    if (signal?.aborted) break
    if (result.status === 'ok') passed.add(check.name)
    yield result
  }
  if (tenant.mayExist) yield await resultOf(removal, subject)
}
