// The tools that the conformance suite calls by name.
import { setTimeout } from 'node:timers/promises'
import {
  CLIENT_CAPABILITIES_META_KEY,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server'

type Request = ServerContext['mcpReq']
export type Handler = (request: Request, args: Record<string, unknown>) => object | Promise<object>

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=='
const WAV = 'UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA='

export const text = (words: string): object => ({ type: 'text', text: words })
export const image: object = { type: 'image', data: PNG, mimeType: 'image/png' }
export const embedded = (uri: unknown): object => ({
  type: 'resource',
  resource: { uri, mimeType: 'text/plain', text: 'Inside.' },
})
const content = (...blocks: object[]): object => ({ content: blocks })

export function form(properties: object): object {
  return {
    method: 'elicitation/create',
    params: { message: 'Fill this in.', requestedSchema: { type: 'object', properties } },
  }
}

const NAME = form({ name: { type: 'string' } })
const ROOTS = { method: 'roots/list', params: {} }
const SAMPLE = {
  method: 'sampling/createMessage',
  params: { messages: [{ role: 'user', content: text('Say a word.') }], maxTokens: 10 },
}
const titled = ['a', 'b'].map((value) => ({ const: value, title: value.toUpperCase() }))

/** Asks each round's questions in turn, and then answers. In the 2025 revisions the SDK puts them as requests. */
export function asking(
  rounds: Record<string, object>[],
  finish: (words: string) => object = (words) => content(text(words)),
): Handler {
  return ({ inputResponses = {}, requestState }) => {
    const round = Number(requestState() ?? 0)
    if (!rounds[round]) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'The state is not ours.')
    const next = Object.keys(rounds[round]).every((key) => key in inputResponses) ? round + 1 : round
    if (next === rounds.length) return finish(`state-ok ${JSON.stringify(inputResponses)}`)
    return { resultType: 'input_required', inputRequests: rounds[next], requestState: String(next) }
  }
}

function thrice(step: (request: Request, count: number) => Promise<void>): Handler {
  return async (request) => {
    for (const count of [0, 1, 2]) {
      await step(request, count)
      await setTimeout(50)
    }
    return content(text('Done.'))
  }
}

const logging = thrice((request, count) => request.log('info', `Step ${count}`))

export const TOOLS: Record<string, Handler> = {
  test_simple_text: () => content(text('Some text.')),
  test_image_content: () => content(image),
  test_audio_content: () => content({ type: 'audio', data: WAV, mimeType: 'audio/wav' }),
  test_embedded_resource: () => content(embedded('test://embedded-resource')),
  test_multiple_content_types: () => content(text('Three kinds.'), image, embedded('test://mixed-content-resource')),
  test_error_handling: () => ({ ...content(text('It failed.')), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: thrice(async ({ _meta: { progressToken } = {}, notify }, count) => {
    const params = { progressToken, progress: count * 50, total: 100 }
    if (progressToken !== undefined) await notify({ method: 'notifications/progress', params })
  }),
  test_missing_capability: ({ envelope }) => {
    if (Object(envelope)[CLIENT_CAPABILITIES_META_KEY]?.sampling) return content(text('Declared.'))
    throw new MissingRequiredClientCapabilityError({ requiredCapabilities: { sampling: {} } })
  },
  test_sampling: asking([{ word: SAMPLE }]),
  test_elicitation: asking([{ user: form({ username: { type: 'string' }, email: { type: 'string' } }) }]),
  test_streaming_elicitation: asking([{ user_name: NAME }]),
  test_elicitation_sep1034_defaults: asking([
    {
      defaults: form({
        name: { type: 'string', default: 'John Doe' },
        age: { type: 'integer', default: 30 },
        score: { type: 'number', default: 95.5 },
        status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
        verified: { type: 'boolean', default: true },
      }),
    },
  ]),
  test_elicitation_sep1330_enums: asking([
    {
      enums: form({
        untitledSingle: { type: 'string', enum: ['a', 'b'] },
        titledSingle: { type: 'string', oneOf: titled },
        legacyEnum: { type: 'string', enum: ['a', 'b'], enumNames: ['A', 'B'] },
        untitledMulti: { type: 'array', items: { type: 'string', enum: ['a', 'b'] } },
        titledMulti: { type: 'array', items: { anyOf: titled } },
      }),
    },
  ]),
  test_input_required_result_elicitation: asking([{ user_name: NAME }]),
  test_input_required_result_sampling: asking([{ word: SAMPLE }]),
  test_input_required_result_capabilities: asking([{ word: SAMPLE }]),
  test_input_required_result_list_roots: asking([{ client_roots: ROOTS }]),
  test_input_required_result_request_state: asking([{ confirm: form({ ok: { type: 'boolean' } }) }]),
  test_input_required_result_tampered_state: asking([{ confirm: form({ ok: { type: 'boolean' } }) }]),
  test_input_required_result_multiple_inputs: asking([{ user_name: NAME, word: SAMPLE, client_roots: ROOTS }]),
  test_input_required_result_multi_round: asking([{ step1: NAME }, { step2: form({ color: { type: 'string' } }) }]),
}
