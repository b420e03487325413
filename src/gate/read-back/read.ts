// One attempt at a read-back, and what may keep it from being sent.
import type { ReadBackContract } from '../../core/config/read-back.ts'
import { decide } from '../../core/policy/decide.ts'
import type { Action } from '../action/action.ts'
import { coveringStop } from '../action/stops.ts'
import { givenBy, judge } from '../calls/decision.ts'
import { upstreamUser } from '../calls/upstream-call.ts'
import type { Session } from '../session/session.ts'
import type { Call } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { type Reading, readArguments, readingOf, type Subject, unverifiable } from './contract.ts'

export const STOPPED = 'stopped'

export interface Read {
  contract: ReadBackContract
  subject: Subject
  call: Call
}

/** The read as the present contract has it, or the cause why none can ever be made. */
export function readFor(session: Session, tenant: Tenant, action: Action): Read | string {
  const { toReadBack, result = null } = session.payload(tenant, action)
  if (!toReadBack) return 'erased'
  const contract = tenant.reducer.contractFor(toReadBack).read_back
  if (!contract) return 'contract_removed'
  const subject = { ...toReadBack, labels: givenBy(session).labels, more: { action: { id: action.id }, result } }
  const args = readArguments(tenant, contract, subject)
  return args ? { contract, subject, call: { tool: contract.tool, args } } : 'args_failed'
}

/**
 * Why the read may not be sent now, if anything. The contract is the admin's leave to make it, so of the rules only
 * the locked ones bind it, as they do in a window.
 */
export function obstacleTo(session: Session, tenant: Tenant, action: Action, call: Call): string | undefined {
  let inputs: ReturnType<typeof judge>['inputs']
  try {
    inputs = judge(session, tenant, call, session.journal.now()).inputs
  } catch {
    return 'invalid_arguments'
  }
  const { agent } = session.opened
  const stoppable = [action, { tool: inputs.tool, calledAs: call.tool }]
  if (stoppable.some(({ tool, calledAs }) => coveringStop(tenant, tenant.stops, { agent, tool, calledAs })))
    return STOPPED
  const window = { kind: 'shadow', id: 'read-back' } as const
  const { classification, verdict, effect } = decide(tenant.policy, tenant.catalogue, { ...inputs, window })
  if (classification.operation.value !== 'read') return 'not_a_read'
  return verdict !== 'ALLOW' && effect === 'enforced' ? 'locked_rule' : undefined
}

/** Its answer reaches no model, so the session learns nothing from it, and it is not kept. */
export async function attemptRead(
  session: Session,
  leased: Tenant,
  action: Action,
  { contract, subject, call }: Read,
): Promise<Reading> {
  const { upstreams } = session.ports
  const lookup = await upstreams.find(leased, call.tool, upstreamUser(session, leased))
  if (lookup.status !== 'ready') return unverifiable(`tool_${lookup.status}`)
  if (lookup.argsFault(call.args) !== null) return unverifiable('invalid_arguments')
  if (!upstreams.isHealthy(leased, call.tool) && !(await upstreams.allow(leased, call.tool))) {
    return unverifiable('breaker_open')
  }
  // Listing may have taken long, and may have brought the server's own word on whether the tool only reads.
  const tenant = await session.ports.tenant()
  const obstacle = session.action(action.position)?.personal ? obstacleTo(session, tenant, action, call) : 'erased'
  if (obstacle) return unverifiable(obstacle)
  // Under the call's own idempotency key, a server might replay the call's answer, or an earlier read's.
  const key = `${action.id}.read-${action.readBack?.attempts}`
  const answer = await upstreams.call(tenant, { ...upstreamUser(session, tenant), ...call, action: key })
  return answer.kind === 'not_connected'
    ? unverifiable('tool_not_connected')
    : readingOf(leased, contract, subject, answer)
}
