import { expect, it } from 'vitest'
import { ToolIndex } from '../../../src/doors/mcp/tool-index.ts'

const tools = Object.entries({
  advisories_get_repository_advisory: 'Get a repository advisory. Gets the advisory of a repository.',
  keys_get_repository_key: 'Get a repository key. Gets the public key of a repository.',
  repos_get: 'Get a repository. A fork also has a parent and a source.',
  repos_delete: 'Delete a repository. This cannot be undone.',
  listOpenInvoices: undefined,
}).map(([name, description]) => ({ name, definition: description ? { description } : {} }))

it.each([
  ['get a repository', 'repos_get'],
  ['get the repository key', 'keys_get_repository_key'],
  ['repository advisories', 'advisories_get_repository_advisory'],
  ['open invoice', 'listOpenInvoices'],
])('puts first the tool that does no more than "%s"', (query, name) => {
  expect(tools[new ToolIndex(tools).search(query)[0]].name).toBe(name)
})
