import { expect, test } from 'vitest'
import { AGENT_NAME, TOOL_NAME } from '../../../src/core/names.ts'
import { loggedAgentName, loggedToolName } from '../../../src/core/wire/heron-names.ts'

const ODD = [
  '',
  ' ',
  '@',
  '发送邮件',
  '删除文件',
  'a  b',
  'a b',
  'a b ',
  'Send (v2)',
  'x'.repeat(201),
  'x'.repeat(202),
  '-a',
]

test('any text becomes a name that may be logged, and names that differ stay apart', () => {
  const names = [...ODD, 'Send Email', 'Send_Email', 'Send-Email', '@acme/search', 'acme/search']
  for (const [logged, grammar] of [
    [loggedToolName, TOOL_NAME],
    [loggedAgentName, AGENT_NAME],
  ] as const) {
    for (const name of names) expect(logged(name)).toMatch(grammar)
    expect(new Set(names.map(logged)).size).toBe(names.length)
  }
})

test('a short name is respelled, and a sentence or an address is not kept', () => {
  expect(['gmail.send', 'Send Email', '@acme/search'].map(loggedToolName)).toEqual([
    'gmail.send',
    'Send--Email',
    '_acme/search',
  ])
  expect(loggedToolName('Mail jane@acme.example or +44 20 7946 0958')).toMatch(/^Mail--or:\d+$/)
  expect(loggedToolName('Send the results of the biopsy to Jane')).toMatch(/^Send--the--results:\d+$/)
  expect(loggedAgentName('jane@acme.example')).toMatch(/^agent:\d+$/)
})
