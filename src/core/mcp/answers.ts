// What an MCP client is told of an action, by the MCP door and by `egret mcp` alike.
import { ERROR_STATUS } from '../errors.ts'
import { scalarText, writeJson } from '../json/exact.ts'
import type { JsonObject } from '../json/value.ts'
import type { ActionView } from '../wire/action.ts'

export const IDEMPOTENCY_META_KEY = 'egret/idempotency-key'
export const APPROVAL_KEY = 'approval'
/** How many legs a client is kept waiting for a person. Clients give up after ten rounds. */
export const APPROVAL_LEGS = 6
const ACTION_META_KEY = 'egret/action'
/** A refused read or prompt, which has no `isError`. Our codes are HTTP's, well outside those that MCP reserves. */
const REFUSED = ERROR_STATUS.permission
export const INTERNAL_ERROR = -32603

export const text = (words: string): JsonObject => ({ type: 'text', text: words })
export const asText = (value: unknown): string => (typeof value === 'string' ? scalarText(value) : writeJson(value))

export function toolError(words: string): JsonObject {
  return { content: [text(words)], isError: true }
}

/** What a model needs in order to do the right thing next. */
export function explanation({
  id,
  status,
  rule,
  reason,
  refusal,
  approval,
  failure,
  result,
  transform,
}: ActionView): string {
  if (status === 'pending_approval') {
    return [
      `This call has not run yet: it is waiting for a person's approval (action ${id}, rule ${rule}). ${reason}`,
      `Give the user this link to answer it, before ${approval?.expires_at}: ${approval?.url}`,
      'Then send exactly the same call again to get its result. It will run only once.',
    ].join('\n')
  }
  if (status === 'executed') return `This call ran (action ${id}), and its result is no longer kept.`
  if (status === 'unknown') return `${failure?.message ?? ''} ${reason} (action ${id})`.trim()
  if (!refusal) return [failure?.message, result == null ? '' : asText(result)].join('\n').trim()
  const cause = [reason, failure?.message, transform?.note === reason ? '' : transform?.note].filter(Boolean).join(' ')
  return `Egret did not run this call (${status}, ${refusal.rule ?? refusal.code}, action ${id}). ${cause}`
}

export function changedReason(tool: string): string {
  return `The definition of "${tool}" has changed since it was pinned. It is held until an admin accepts it.`
}

export function withNarrowing(result: JsonObject, narrows?: { rule: string; reason: string }): JsonObject {
  if (!narrows) return result
  const note = text(`Egret narrowed this call's arguments before it ran (rule ${narrows.rule}). ${narrows.reason}`)
  return { ...result, content: [result.content ?? [], note].flat() }
}

function factsOf({ id, status, verdict, effect, rule, refusal, approval, receipt }: ActionView): JsonObject {
  return { [ACTION_META_KEY]: { id, status, verdict, effect, rule, refusal, approval, receipt } }
}

export function withFacts(result: JsonObject, action: ActionView): JsonObject {
  return { ...result, _meta: { ...(result._meta as JsonObject | undefined), ...factsOf(action) } }
}

/** For a request whose result cannot carry `isError`. */
export function failedRequest(action: ActionView): { error: { code: number; message: string; data: JsonObject } } {
  const code = action.status === 'failed' || action.status === 'unknown' ? INTERNAL_ERROR : REFUSED
  return { error: { code, message: explanation(action), data: factsOf(action) } }
}

export function linkTo({ tool, reason, approval }: ActionView): JsonObject {
  const params = { mode: 'url', url: approval?.url, message: `A call to ${tool} needs approval. ${reason}` }
  return { [APPROVAL_KEY]: { method: 'elicitation/create', params } }
}
