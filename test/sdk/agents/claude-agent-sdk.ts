// The agent's program needs a model service, so this stands in for it and calls the hooks as its types describe.
import type { HookInput, SyncHookJSONOutput } from '@anthropic-ai/claude-agent-sdk'
import { guardHooks } from '../../../src/sdk/adapters/claude-agent-sdk.ts'
import type { Outcome, Scene } from './driver.ts'

export const BASE = { session_id: 'session', transcript_path: '', cwd: '' }

export async function fire(hooks: ReturnType<typeof guardHooks>, input: HookInput): Promise<string | undefined> {
  const hook = hooks[input.hook_event_name]?.[0]?.hooks[0]
  const output = (await hook?.(input, undefined, new AbortController())) as SyncHookJSONOutput
  const answer = output.hookSpecificOutput
  const isDenied = answer?.hookEventName === 'PreToolUse' && answer.permissionDecision === 'deny'
  return isDenied ? answer.permissionDecisionReason : undefined
}

export async function drive({ session, calls, saved, run }: Scene): Promise<Outcome> {
  const hooks = guardHooks(session)
  const told: string[] = []
  const held: Scene['calls'] = []
  for (const call of saved ? (JSON.parse(saved) as Scene['calls']) : calls) {
    const use = { ...BASE, tool_name: call.tool, tool_input: call.args, tool_use_id: call.id }
    const refusal = await fire(hooks, { ...use, hook_event_name: 'PreToolUse' })
    try {
      const tool_response = refusal ?? (await run(call.tool, call.args))
      told.push(tool_response)
      if (!refusal) await fire(hooks, { ...use, hook_event_name: 'PostToolUse', tool_response })
    } catch (error) {
      await fire(hooks, { ...use, hook_event_name: 'PostToolUseFailure', error: (error as Error).message })
    }
    if (refusal?.includes('awaits approval')) held.push({ ...call, id: `${call.id}_again` })
  }
  return { told: JSON.stringify(told), saved: held.length > 0 ? JSON.stringify(held) : undefined }
}
