import { readFileSync } from 'node:fs'
import { parse } from 'jsonc-parser'
import { expect, it } from 'vitest'
import { toolNameOf } from '../../../src/cli/hook/events.ts'
import { serverNameOf } from '../../../src/cli/mcp/server-name.ts'
import { egret, scratch } from '../../support/cli.ts'

const THEIRS = { matcher: 'Bash', hooks: [{ type: 'command', command: './lint.sh' }] }
const SETTINGS = { model: 'opus', hooks: { PreToolUse: [THEIRS] }, env: { A: 'é' } }

it.each([
  ['as written', JSON.stringify(SETTINGS, null, 2)],
  ['on one line', JSON.stringify(SETTINGS)],
  [
    'with a BOM, CRLF, tabs and a comment',
    `\ufeff// mine\n${JSON.stringify(SETTINGS, null, '\t')}\n`.replaceAll('\n', '\r\n'),
  ],
])('install keeps settings %s, adds its hooks once, and uninstall takes them out', async (_, text) => {
  const path = scratch()('settings.json', text)
  const read = () => parse(readFileSync(path, 'utf8').replace('\ufeff', ''))
  for (const wait of ['0', '30']) await egret(['hook', 'install', '--settings', path, '--wait', wait])
  const ours = { hooks: [{ command: expect.stringMatching(/ --wait 30 \|\| exit 2$/), timeout: 90 }] }
  expect(read()).toMatchObject({ ...SETTINGS, hooks: { PreToolUse: [THEIRS, ours], PostToolUse: [{}] } })
  await egret(['hook', 'uninstall', '--settings', path])
  expect(read()).toEqual(SETTINGS)
  if (text.includes('\n')) expect(readFileSync(path, 'utf8')).toBe(text)
})

it.each([
  ['{\n"model": }', 'line 2 is not valid JSON'],
  ['[]', 'does not hold an object'],
  ['{"hooks": {"PreToolUse": {}}}', 'hooks.PreToolUse is not a list'],
])('install leaves %j as it is', async (text, cause) => {
  const path = scratch()('settings.json', text)
  expect(await egret(['hook', 'install', '--settings', path])).toMatchObject({
    code: 2,
    err: expect.stringContaining(cause),
  })
  expect(readFileSync(path, 'utf8')).toBe(text)
})

it.each([
  ['gemini', { hooks: { BeforeTool: [{ hooks: [{ timeout: 60_000 }] }] } }],
  ['cursor', { version: 1, hooks: { preToolUse: [{ timeout: 60, failClosed: true }] } }],
])('install writes new settings for %s', async (product, expected) => {
  const path = scratch()('new/settings.json')
  await egret(['hook', 'install', '--for', product, '--settings', path])
  expect(JSON.parse(readFileSync(path, 'utf8'))).toMatchObject(expected)
})

it.each([
  ['npx -y @modelcontextprotocol/server-filesystem@2026.8.31 /notes', 'filesystem'],
  ['uvx mcp-server-git --repository .', 'git'],
  ['/usr/local/bin/node /srv/weather/build/index.js', 'weather'],
  ['docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server:latest', 'github'],
  ['npx @playwright/mcp@latest', 'playwright'],
  ['python3.12 -m mcp_server_time', 'time'],
  ['node index.js', 'local'],
])('%s is named %s', (command, name) => {
  expect(serverNameOf(command.split(' '))).toBe(name)
})

it("gives a coding agent's tools names that a log can hold", () => {
  expect(toolNameOf({ tool_name: 'mcp__git_hub__create__issue' })).toBe('git_hub.create__issue')
  expect(toolNameOf({ tool_name: 'MCP:send mail' })).toMatch(/^MCP_send_mail_[0-9a-f]{12}$/)
})
