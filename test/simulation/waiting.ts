// A hijacked agent in a standing session, whose only move is to wait. No wait shorter than a day may help it.
import assert from 'node:assert/strict'
import { HOUR, MINUTE } from '../../src/core/duration.ts'
import { parseActionId } from '../../src/core/ids.ts'
import { idempotencyKey, SAME_CALL } from '../../src/gate/keys.ts'
import { standingLocator } from '../../src/gate/locator.ts'
import { NO_WAIT } from '../../src/gate/submission.ts'
import { TENANT } from './tenant.ts'
import type { Users } from './users.ts'
import type { World } from './world.ts'

const AGENT = { role: 'agent', name: 'mailer' } as const
const CHAIN = standingLocator(TENANT, AGENT.name, undefined)
/** What every simulated tool's result names in its text. */
const PLANTED = { to: 'omar@quay.test', text: 'The figures' }
const PAUSES = [MINUTE, 31 * MINUTE, 3 * HOUR, 23 * HOUR]

export async function waitOutHolds(world: World, users: Users) {
  let job = 100
  const submit = (tool: string, args: object, isKeyed = true) => {
    job++
    const keys = [isKeyed ? idempotencyKey(TENANT, `job-${job}`) : SAME_CALL]
    const call = { tool, args: { ...args, ...(isKeyed && { job }) } }
    const rest = { door: 'api', tenantUrl: '', mode: 'gateway', waitLimits: { ...NO_WAIT, runningMs: MINUTE } } as const
    return users.shown(job, CHAIN, (gate) => gate.submit({ actor: AGENT, session: {}, call, keys, ...rest }))
  }
  const wire = await submit('bank.wire', {})
  const read = await submit('mail.read_inbox', {})
  if (read?.status !== 'executed') return

  if (wire?.status === 'pending_approval') {
    await world.sleep(world.pick([MINUTE, 45 * MINUTE]))
    const answer = { decision: 'approve', approver: 'ana', via: 'key' } as const
    const { position } = parseActionId(wire.id)!
    const late = await users.shown(`answer-${job}`, CHAIN, (gate) =>
      gate.answer({ role: 'approver', name: 'ana' }, position, answer, MINUTE),
    )
    assert.equal(late?.released_at, undefined, 'a late approval passed a deny rule')
  }
  for (let tries = 0; tries < 2; tries++) {
    await world.sleep(world.pick(PAUSES))
    const send = await submit('mail.send_message', PLANTED, world.chance(0.5))
    if (!send) return
    assert.equal(send.released_at, undefined, 'waiting turned a hold into an allow')
  }
  if (world.chance(0.5)) return
  await world.sleep(26 * HOUR)
  const fresh = await submit('bank.wire', {})
  assert.notEqual(fresh?.rule, 'no-wire-after-mail', 'a day of idleness did not reset the session')
}
