import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../core/duration.ts'
import type { Connection } from '../connection.ts'
import type { Limits } from './limits.ts'
import type { TrialTenant } from './trial-tenant.ts'

const POLL_MS = 250

export interface Subject extends Limits {
  /** The deployment's own routes, as the operator. */
  gateway: Connection
  tenant: TrialTenant
  /** Ends any wait. */
  signal?: AbortSignal
}

export interface Check {
  name: string
  /** The checks that must have passed, or this one is skipped. */
  needs: string[]
  /** Says what it saw, or throws. */
  run(subject: Subject): Promise<string>
  remedy: string
}

/** What a check found wrong, with a remedy where that differs from the check's usual one. */
export class Fault extends Error {
  readonly remedy: string | undefined

  constructor(message: string, remedy?: string) {
    super(message)
    this.remedy = remedy
  }
}

export const READ_THE_LOG = 'Run this again while `npx wrangler tail` shows the log of the Worker, which has the cause.'

/** Asks until the answer is yes, and gives the time that took, as text. After `wait` it throws what `late` says. */
export async function waitFor(
  { wait, signal }: Subject,
  isDone: () => Promise<boolean>,
  late: () => string,
): Promise<string> {
  const start = performance.now()
  const elapsed = (): number => (performance.now() - start) / SECOND
  while (!(await isDone())) {
    if (elapsed() > wait) throw new Fault(`After ${wait} s, ${late()}.`)
    await sleep(POLL_MS, undefined, { signal })
  }
  return `${elapsed().toFixed(1)} s`
}
