// The hook protocols of coding agents: what their events mean, what they take as an answer, and where settings go.
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { asText } from '../../core/mcp/answers.ts'

export type EventKind = 'prompt' | 'call' | 'result' | 'failure' | 'skipped' | 'turn_end' | 'session_end'

export interface Protocol {
  events: Readonly<Record<string, EventKind>>
  /** Leaves the coding agent's own permission rules in force. */
  proceed(kind: EventKind): JsonObject
  refuse(reason: string): JsonObject
  warn(message: string): JsonObject
  resultOf(input: JsonObject): unknown
  /** Has the model see `result` in place of the tool's own. */
  replace(result: unknown, note: string): JsonObject
  /** Under the project's folder, or the user's. */
  settingsFile: string
  /** One item of an event's list in the settings. `blocks` is true for the event that decides calls. */
  entry(command: string, seconds: number, blocks: boolean): JsonObject
  /** What the file must hold beside its hooks. */
  required?: JsonObject
  /** What the user must still do before the hooks run. */
  afterInstall?: string
}

const claudeCode: Protocol = {
  events: {
    UserPromptSubmit: 'prompt',
    PreToolUse: 'call',
    PostToolUse: 'result',
    PostToolUseFailure: 'failure',
    PermissionDenied: 'skipped',
    Stop: 'turn_end',
    SubagentStop: 'turn_end',
    SessionEnd: 'session_end',
  },
  proceed: () => ({}),
  // Never `ask`, which would let a yes at this keyboard stand in for the rule's approvers.
  refuse: (reason) => ({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  }),
  warn: (systemMessage) => ({ systemMessage }),
  resultOf: (input) => input.tool_response,
  replace: (updatedToolOutput, additionalContext) => ({
    hookSpecificOutput: { hookEventName: 'PostToolUse', updatedToolOutput, additionalContext },
  }),
  settingsFile: '.claude/settings.json',
  entry: (command, timeout, blocks) => ({
    hooks: [{ type: 'command', command, timeout, ...(blocks && { onFailure: 'block' }) }],
  }),
}

const codex: Protocol = {
  ...claudeCode,
  events: { UserPromptSubmit: 'prompt', PreToolUse: 'call', PostToolUse: 'result', Stop: 'turn_end' },
  replace: (result, note) => ({ decision: 'block', reason: `${note}\n${asText(result)}` }),
  settingsFile: '.codex/hooks.json',
  entry: (command, timeout) => ({ hooks: [{ type: 'command', command, timeout }] }),
  afterInstall: 'Codex skips new hooks until you trust them: start it, and review them with /hooks.',
}

const gemini: Protocol = {
  events: { BeforeAgent: 'prompt', BeforeTool: 'call', AfterTool: 'result', AfterAgent: 'turn_end' },
  proceed: () => ({}),
  refuse: (reason) => ({ decision: 'deny', reason }),
  warn: (systemMessage) => ({ systemMessage }),
  resultOf: ({ tool_response: response }) => (isJsonObject(response) ? response.llmContent : response),
  replace: (result, note) => ({ decision: 'deny', reason: `${note}\n${asText(result)}` }),
  settingsFile: '.gemini/settings.json',
  entry: (command, seconds) => ({ hooks: [{ type: 'command', name: 'egret', command, timeout: seconds * 1000 }] }),
  afterInstall: "Gemini CLI runs a project's hooks only in a folder that you have trusted.",
}

const cursor: Protocol = {
  events: {
    beforeSubmitPrompt: 'prompt',
    preToolUse: 'call',
    postToolUse: 'result',
    postToolUseFailure: 'failure',
    stop: 'turn_end',
    sessionEnd: 'session_end',
  },
  // With `failClosed`, an answer that decides nothing counts as a failure.
  proceed: (kind) => (kind === 'call' ? { permission: 'allow' } : kind === 'prompt' ? { continue: true } : {}),
  refuse: (reason) => ({ permission: 'deny', user_message: reason, agent_message: reason }),
  warn: (user_message) => ({ user_message }),
  resultOf({ tool_output: output }) {
    try {
      return JSON.parse(output as string)
    } catch {
      return output
    }
  },
  replace: (updated_mcp_tool_output) => ({ updated_mcp_tool_output }),
  settingsFile: '.cursor/hooks.json',
  entry: (command, timeout, blocks) => ({ command, timeout, ...(blocks && { failClosed: true }) }),
  required: { version: 1 },
}

export const PROTOCOLS: Readonly<Record<'claude-code' | 'codex' | 'gemini' | 'cursor', Protocol>> = {
  'claude-code': claudeCode,
  codex,
  gemini,
  cursor,
}

export type Product = keyof typeof PROTOCOLS

/** Some agents run hooks from another's settings with their own events, so the event has the last word. */
export function protocolFor(event: string, product: Product): [Protocol, EventKind] | undefined {
  const protocol = [PROTOCOLS[product], ...Object.values(PROTOCOLS)].find(({ events }) => Object.hasOwn(events, event))
  return protocol && [protocol, protocol.events[event] as EventKind]
}
