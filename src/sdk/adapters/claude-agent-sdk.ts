// `egret-gateway/sdk/claude-agent-sdk`: hooks for the Claude Agent SDK, whose tools run in the agent's own program.

import type { HookCallback, HookCallbackMatcher, HookEvent } from '@anthropic-ai/claude-agent-sdk'
import type { ActionView } from '../../core/wire/action.ts'
import { type AdapterOptions, callOf } from '../framework.ts'
import type { Ending } from '../report.ts'
import type { Session } from '../session.ts'
import { withheld } from '../withheld.ts'

/**
 * Which tools to guard, and how long to wait for a person.
 *
 * @example
 * ```ts
 * const options: HookOptions = { matcher: 'Bash', approvalTimeoutMs: 120_000 }
 * ```
 */
export interface HookOptions extends AdapterOptions {
  /** The tools to guard, as a hook's matcher. All of them unless given. */
  matcher?: string
}

/** Room for the requests of one decision, so that the hook answers before the agent gives up on it. */
const DECISION_SECONDS = 600

/**
 * For the `hooks` option of `query`.
 *
 * @example
 * ```ts
 * const hooks = guardHooks(session, { approvalTimeoutMs: 120_000 })
 * for await (const message of query({ prompt, options: { hooks } })) console.log(message)
 * ```
 */
export function guardHooks(
  session: Session,
  { matcher, approvalTimeoutMs = 0 }: HookOptions = {},
): Partial<Record<HookEvent, HookCallbackMatcher[]>> {
  const running = new Map<string, { action: ActionView; subagent?: string }>()
  const end = async (toolUseId: string, ending: Ending): Promise<ActionView | undefined> => {
    const { action } = running.get(toolUseId) ?? {}
    running.delete(toolUseId)
    return action && session.report(action, ending)
  }

  const hook: HookCallback = async (input, _, { signal }) => {
    switch (input.hook_event_name) {
      case 'PreToolUse': {
        const call = callOf(input.tool_name, input.tool_input, input.tool_use_id)
        // Claude repeats a held call under a new id, which must find the approval that was asked for.
        const decision = await session.decide(call, { approvalTimeoutMs, signal, joinHeld: true })
        if (decision.kind === 'run') {
          running.set(input.tool_use_id, { action: decision.action, subagent: input.agent_id })
          // Saying nothing leaves the agent's own permission rules in force.
          return {}
        }
        // Never `defer` or `ask`: the first is ignored in a turn of several calls, and the second lets a local yes run it.
        const refusal = { permissionDecision: 'deny', permissionDecisionReason: decision.reason } as const
        return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...refusal } }
      }
      case 'PostToolUse': {
        const masks = running.get(input.tool_use_id)?.action.masks
        const answer = await end(input.tool_use_id, { outcome: 'EXECUTED', result: input.tool_response })
        if (!masks || (answer?.result !== undefined && !answer.redacted)) break
        const updatedToolOutput = answer?.result ?? withheld(input.tool_response ?? null)
        return { hookSpecificOutput: { hookEventName: 'PostToolUse', updatedToolOutput } }
      }
      case 'PostToolUseFailure':
        await end(input.tool_use_id, { outcome: input.is_interrupt ? 'ABANDONED' : 'FAILED', error: input.error })
        break
      case 'PermissionDenied':
        await end(input.tool_use_id, { outcome: 'SKIPPED', errorCode: 'permission_denied' })
        break
      default: {
        const left = [...running].filter(([, { subagent }]) => subagent === input.agent_id)
        await Promise.all(left.map(([id]) => end(id, { outcome: 'ABANDONED', errorCode: 'no_result_observed' })))
      }
    }
    return {}
  }

  const hooks = [hook]
  const timeout = Math.ceil(approvalTimeoutMs / 1000) + DECISION_SECONDS
  return {
    PreToolUse: [{ matcher, hooks, timeout, onFailure: 'block' }],
    PostToolUse: [{ matcher, hooks }],
    PostToolUseFailure: [{ matcher, hooks }],
    PermissionDenied: [{ matcher, hooks }],
    Stop: [{ hooks }],
    SubagentStop: [{ hooks }],
  }
}
