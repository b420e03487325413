import { expect, it } from 'vitest'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { nearNames } from '../../src/core/near-names.ts'
import { Rehearsal } from '../../src/core/rehearsal/rehearsal.ts'
import { review } from '../../src/core/review/review.ts'

const taking = (name: string, properties: object, more: object = {}) => ({
  name,
  definition: { inputSchema: { properties, ...more } },
})
const TOOLS = [
  taking('fs.write_file', { path: {}, options: { properties: { mode: {} } }, extra: { type: 'object' } }),
  taking('fs.move_file', { source: {} }),
  taking('kv.put', {}, { additionalProperties: true }),
]

function warningsOf(rule: object, { tools = TOOLS, unlisted = [] as string[], ...sections } = {}) {
  const config = parseTenantFile({ policy: { rules: [{ id: 'r', verdict: 'deny', ...rule }] }, ...sections })
  const { policy, catalogue } = new Rehearsal(config)
  const { warnings } = review(
    { config, policy: policy.document, catalogue, lastMatched: new Map() },
    { tools, unlisted },
  )
  return warnings.map(({ message }) => message.replace('of rule r ', ''))
}

it.each([
  ['fs.write_file', 'args.path.startsWith("args.x") && args["options"].mode == 1 && args.extra.any == 1', []],
  ['kv.put', 'args.anything == 1', []],
  ['fs.*', 'has(args.path) && args.path == "a"', []],
  ['fs.*', '"path" in args && args.path == "a"', []],
  ['fs.*', 'tool == "fs.write_file" && args.path == "a"', []],
  [
    'fs.*',
    'args.path == "a"',
    [/args.path, which the schema of fs.move_file lacks, and a call .* has\(args.path\) first/],
  ],
  ['fs.*', 'args.?paht.orValue("") == "a"', [/args.paht, which .* lacks. Did you mean path\?/]],
  ['fs.write_file', '[1].exists(n, args.options.mod == n)', [/args.options.mod, .* Did you mean mode\?/]],
])('for %s, reviews %s', (tool, when, expected) => {
  expect(warningsOf({ match: { tool }, when })).toEqual(expected.map((one) => expect.stringMatching(one)))
})

it('names each pattern that matches nothing, wherever a rule has it', () => {
  expect(warningsOf({ match: { tool: ['fs.*', 'fs.delete*'], after: { tool: 'kv.putt' } }, mode: 'monitor' })).toEqual([
    'names fs.delete*, which matches no known tool',
    'names kv.putt, which matches no known tool. Did you mean kv.put?',
  ])
  expect(warningsOf({ match: { upstream: { host: 'pay.example' } } })).toEqual(["matches none of the upstreams' tools"])
})

it('says nothing where it cannot know, or where an alias matches', () => {
  const rule = { match: { tool: 'git.push' } }
  expect(warningsOf(rule)).toHaveLength(1)
  expect(warningsOf(rule, { unlisted: ['git'] })).toEqual([])
  expect(warningsOf(rule, { tools: [] })).toEqual([])
  expect(warningsOf(rule, { catalogue: { 'git.push': { aliases: ['kv.put'] } } } as object)).toEqual([])
})

it.each([
  ['git.push*', ['git.git_push']],
  ['git__git_push', ['git.git_push']],
  ['github.git_log', ['git.git_log']],
  ['hbu.*', ['hub.push_files']],
  ['git.merge_pr', ['git.merge_pull_request']],
  ['fs.read_file', ['fs.read']],
  ['mail.send', []],
])('finds the names near %s', (wanted, near) => {
  expect(
    nearNames(wanted, ['git.git_push', 'git.git_log', 'fs.read', 'hub.push_files', 'git.merge_pull_request']),
  ).toEqual(near)
})
