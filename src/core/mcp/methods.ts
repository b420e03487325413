/** Each request that carries data to a server, or brings content from it, is decided as a tool of this name. */
export const GATED_METHODS: ReadonlyMap<string, string> = new Map([
  ['resources/read', 'resources/read'],
  ['resources/subscribe', 'resources/subscribe'],
  ['resources/unsubscribe', 'resources/unsubscribe'],
  ['prompts/get', 'prompts/get'],
  ['completion/complete', 'completions/list'],
])
