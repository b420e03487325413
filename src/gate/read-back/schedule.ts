// Makes the reads that are due, from the session's alarm, until each call has its verdict.
import type { ReadBackContract } from '../../core/config/read-back.ts'
import { hashCanonical } from '../../core/crypto/hash.ts'
import { durationMs, HOUR, MINUTE, SECOND } from '../../core/duration.ts'
import { READ_BACK_WITHIN_MS } from '../../core/limits.ts'
import type { Action, ReadBack } from '../action/action.ts'
import type { ActionEvent } from '../action/events.ts'
import type { Session } from '../session/session.ts'
import type { Tenant } from '../tenant.ts'
import { type Reading, unverifiable } from './contract.ts'
import { attemptRead, obstacleTo, type Read, readFor, STOPPED } from './read.ts'

const LONGEST_WAIT_MS = HOUR
const STOP_RECHECK_MS = { least: SECOND, most: 5 * MINUTE }

/** No read is awaited, so a slow one delays neither the alarm's other work nor delivery. */
export function startDueReads(session: Session, tenant: Tenant): void {
  const { readBacks, ports } = session
  const now = ports.clock.now()
  for (let position = readBacks.next(now); position !== undefined; position = readBacks.next(now)) {
    begin(session, tenant, session.action(position) as Action)
  }
}

function begin(session: Session, tenant: Tenant, action: Action): void {
  const { readBacks, ports } = session
  const now = ports.clock.now()
  const { attempts } = action.readBack as ReadBack
  const read = readFor(session, tenant, action)
  const commit = (event: ActionEvent): Action => session.apply(tenant, action, event)
  if (typeof read === 'string') return void commit(verdictEvent(action, unverifiable(read)))
  const { contract, call } = read
  if (obstacleTo(session, tenant, action, call) === STOPPED)
    return void commit(stoppedEvent(action, contract, now, attempts))
  if (attempts >= contract.attempts || isOverdue(action, now)) {
    const cause = attempts >= contract.attempts ? 'interrupted' : 'deadline_passed'
    return void commit(verdictEvent(action, unverifiable(cause), contract))
  }
  // The attempt is counted before it is made, so restarts cannot make the reads endless.
  const counted = commit(retryEvent(contract, now, attempts + 1))
  readBacks.running.add(action.position)
  finish(session, tenant, counted, read)
    .finally(() => readBacks.running.delete(action.position))
    .then(async () => startDueReads(session, await ports.tenant()))
    .catch(ports.onError)
}

async function finish(session: Session, tenant: Tenant, begun: Action, read: Read): Promise<void> {
  const reading = await attemptRead(session, tenant, begun, read).catch((error: unknown) => {
    session.ports.onError(error)
    return unverifiable('gateway_error')
  })
  const action = session.action(begun.position) as Action
  session.apply(tenant, action, eventAfter(reading, action, read.contract, session.ports.clock.now()))
}

/** Systems are eventually consistent, so anything short of `verified` is believed only of the last attempt. */
function eventAfter(reading: Reading, action: Action, contract: ReadBackContract, now: number): ActionEvent {
  const { attempts } = action.readBack as ReadBack
  if (reading.cause === STOPPED) return stoppedEvent(action, contract, now, attempts - 1)
  const isLast = reading.verdict === 'verified' || attempts >= contract.attempts
  return isLast ? verdictEvent(action, reading, contract) : retryEvent(contract, now, attempts)
}

function retryEvent({ delay }: ReadBackContract, now: number, attempts: number): ActionEvent {
  return { type: 'schedule_read', attempts, dueAt: now + Math.min(durationMs(delay) * 2 ** attempts, LONGEST_WAIT_MS) }
}

/** A stop uses up no attempt. Nothing tells a session that it was lifted, so the session looks, ever less often. */
function stoppedEvent(action: Action, contract: ReadBackContract, now: number, attempts: number): ActionEvent {
  if (isOverdue(action, now)) return verdictEvent(action, unverifiable(STOPPED), contract)
  const wait = Math.min(Math.max(ageOf(action, now) / 2, STOP_RECHECK_MS.least), STOP_RECHECK_MS.most)
  return { type: 'schedule_read', attempts, dueAt: now + Math.ceil(wait) }
}

function verdictEvent({ readBack }: Action, reading: Reading, contract?: ReadBackContract): ActionEvent {
  const { tool, attempts } = readBack as ReadBack
  const report = { ...reading, tool: contract?.tool ?? tool, attempts, contract: contract && hashCanonical(contract) }
  return { type: 'read_back', report }
}

function ageOf({ phase }: Action, now: number): number {
  return phase.name === 'ended' ? now - phase.at : 0
}

function isOverdue(action: Action, now: number): boolean {
  return ageOf(action, now) >= READ_BACK_WITHIN_MS
}
