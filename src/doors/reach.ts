// How a door reaches the gate: which session a caller means, and what its credential lets it state.
import { utf8 } from '../core/crypto/bytes.ts'
import { EgretError } from '../core/errors.ts'
import { parseActionId } from '../core/ids.ts'
import type { JsonObject } from '../core/json/value.ts'
import { MAX_ARGS_BYTES } from '../core/limits.ts'
import { AGENT_NAME } from '../core/names.ts'
import { noSuchAction } from '../gate/action/action.ts'
import { sessionLocator, standingLocator } from '../gate/locator.ts'
import type { Actor } from '../gate/people.ts'
import type { SessionRef } from '../gate/submission.ts'
import { type SessionClient, sessionOf } from '../objects/session.ts'
import type { Env } from '../platform/env.ts'
import type { Caller } from '../tenancy/caller.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'

export interface Visit {
  env: Env
  tenant: LeasedTenant
  caller: Caller
}

/** A platform that names no agent is its own. Its name may be any line, and only an agent's may enter the log. */
function actorOf({ role, name, principal, aliases }: Caller): Actor {
  return { role, name: role === 'platform' && !AGENT_NAME.test(name) ? role : name, principal: principal?.ref, aliases }
}

/** The tenant's base URL as this request reached it. */
export function tenantUrl(request: Request, tenant: LeasedTenant): string {
  return `${new URL(request.url).origin}/t/${tenant.slug}`
}

/** Refuses those of `members` that were given, unless the caller is a platform. */
export function requirePlatformFor(caller: Caller, members: Record<string, unknown>): void {
  const param =
    caller.role === 'platform' ? undefined : Object.keys(members).find((name) => members[name] !== undefined)
  if (param === undefined) return
  throw new EgretError('permission', 'platform_only', `Only a platform key may state ${param}.`, { param })
}

/** The session that a caller names; else that of its token; else the standing one of its agent and principal. */
export function reachSession(
  { env, tenant, caller }: Visit,
  named: SessionRef,
): { gate: SessionClient; actor: Actor; session: SessionRef } {
  requirePlatformFor(caller, { 'principal.labels': named.principal?.labels })
  const id = bound('session', caller.session?.id, named.id)
  const actor = actorOf(caller)
  const ownName = caller.role === 'agent' ? caller.name : undefined
  const agent = bound('agent', ownName, named.agent) ?? (id === undefined ? actor.name : undefined)
  bound('principal', caller.principal?.ref, named.principal?.ref)
  const principal = caller.principal ? { type: 'human' as const, ...caller.principal } : named.principal
  const locator =
    id === undefined ? standingLocator(tenant, agent ?? actor.name, principal?.ref) : sessionLocator(tenant, id)
  return {
    gate: sessionOf(env, tenant, locator),
    actor,
    session: { id, agent, principal, aliases: caller.principal && caller.aliases, subjectToken: caller.subjectToken },
  }
}

/** An id grants no access: the gate checks the actor against the session. */
export function reachAction(
  { env, tenant, caller }: Visit,
  id: string,
): { gate: SessionClient; actor: Actor; position: number } {
  const place = parseActionId(id)
  if (!place || (caller.session && sessionLocator(tenant, caller.session.id) !== place.locator)) throw noSuchAction()
  return { gate: sessionOf(env, tenant, place.locator), actor: actorOf(caller), position: place.position }
}

export function checkArgsSize(args: JsonObject): void {
  const text = JSON.stringify(args)
  // No UTF-16 unit takes more than three bytes, so short text need not be encoded.
  if (text.length * 3 <= MAX_ARGS_BYTES || utf8(text).length <= MAX_ARGS_BYTES) return
  throw new EgretError('too_large', 'args_too_large', `args is over the limit of ${MAX_ARGS_BYTES} bytes.`, {
    param: 'args',
  })
}

/** What the credential fixes, where it does. Naming anything else is refused. */
function bound(param: string, fixed: string | undefined, named: string | undefined): string | undefined {
  if (fixed === undefined || named === undefined || fixed === named) return fixed ?? named
  throw new EgretError('permission', `${param}_forbidden`, `This credential is bound to another ${param}.`, { param })
}
