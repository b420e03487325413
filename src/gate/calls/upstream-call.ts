// The session's side of its upstreams: whom it calls them for, and what passes between them and the client meanwhile.
import type { Action } from '../action/action.ts'
import { notConnectedDenial } from '../action/denials.ts'
import { isTraced, tracedChannel } from '../action/trace.ts'
import { keyedId } from '../keys.ts'
import { sessionSecrets } from '../session/opening.ts'
import type { Session } from '../session/session.ts'
import type { SessionRef, Submission } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import type { CallChannel, UpstreamAnswer, UpstreamUser } from '../upstream.ts'
import { answeredEvent, scanMessage } from './output.ts'

/** `unopened` stands in for a session whose first call this is. */
export function upstreamUser(session: Session, tenant: Tenant, unopened: SessionRef = {}): UpstreamUser {
  const { info } = session
  const principal = info?.personal ? info.personal.principal : unopened.principal
  const owner = keyedId(tenant, `owner|${JSON.stringify([info?.agent ?? unopened.agent, principal?.ref])}`)
  return {
    owner,
    secrets: sessionSecrets(session, tenant),
    principal: principal?.ref,
    subjectToken: unopened.subjectToken,
  }
}

/** The release is committed. A crash from here until the outcome commits leaves the call `unknown`. */
export async function callUpstream(
  session: Session,
  tenant: Tenant,
  released: Action,
  {
    call: { tool, args, meta },
    channel,
    tenantUrl,
    session: ref,
  }: Pick<Submission, 'call' | 'channel'> & Partial<Pick<Submission, 'tenantUrl' | 'session'>>,
): Promise<void> {
  const { upstreams, onError } = session.ports
  const checked = channel && scanned(session, tenant, released, channel)
  const request = {
    ...upstreamUser(session, tenant, { subjectToken: ref?.subjectToken }),
    action: released.id,
    tool,
    args,
    meta,
    channel: isTraced(tenant) ? tracedChannel(released, checked) : checked,
  }
  const answer = await upstreams.call(tenant, request).catch((error: unknown): UpstreamAnswer => {
    onError(error)
    return { kind: 'unknown', code: 'gateway_error', message: 'The gateway failed while the call was under way.' }
  })
  const action = session.action(released.position) ?? released
  if (answer.kind === 'not_connected') {
    const ending = { ...notConnectedDenial(answer, tenantUrl ?? action.hold?.url), outcome: 'FAILED' } as const
    session.apply(tenant, action, { type: 'answered', ending, output: {} })
  } else session.apply(tenant, action, answeredEvent(tenant, action, answer))
}

/** Connects a later request to a call that may be running. */
export function attach(session: Session, tenant: Tenant, action: Action, channel: CallChannel): void {
  if (action.phase.name !== 'released') return
  session.ports.upstreams.attach(action.id, scanned(session, tenant, action, channel))
}

/** Questions, answers and notifications can all reach the model, so their anchors are stored before they pass. */
function scanned(session: Session, tenant: Tenant, action: Action, channel: CallChannel): CallChannel {
  const learn = (message: unknown): void => {
    if (!session.action(action.position)?.personal) return
    const seen = scanMessage(tenant, action, message)
    if (session.context.origins.novel(seen)) session.transaction(() => session.context.learn([seen]))
  }
  const { answers, notify } = channel
  if (answers) learn(answers)
  if (!notify) return channel
  return {
    ...channel,
    notify(event) {
      learn('requests' in event ? event.requests : event.notification)
      return notify(event)
    },
  }
}
