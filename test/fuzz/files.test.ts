// Damaged files give the command a result or a message of its own, never a crash.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { afterAll, expect, it } from 'vitest'
import { parse } from 'yaml'
import { CommandFailure } from '../../src/cli/failure.ts'
import { importOpenApi } from '../../src/cli/openapi/import.ts'
import { loadRehearsal } from '../../src/cli/policy/load.ts'
import { replay } from '../../src/cli/policy/replay.ts'
import { readTenantFile } from '../../src/cli/tenant-file.ts'
import { unfedRules } from '../../src/doors/heron/unfed-rules.ts'
import { captured } from '../support/cli.ts'
import { altered, damagedJson, seeded, spliced } from '../support/damage.ts'

const folder = mkdtempSync(join(tmpdir(), 'egret-fuzz-'))
afterAll(() => rmSync(folder, { recursive: true }))
const fixture = (name: string) => readFileSync(join(import.meta.dirname, '../fixtures', name), 'utf8')

function saved(name: string, text: string): string {
  writeFileSync(join(folder, name), text)
  return join(folder, name)
}

/** Some of the texts must be read and some refused, or the damage would be telling nothing. */
async function readsOrRefuses(texts: fc.Arbitrary<string>, runs: number, read: (path: string) => unknown) {
  const endings = new Set<string>()
  const property = fc.asyncProperty(texts, async (text) => {
    try {
      await read(saved('damaged', text))
      endings.add('read')
    } catch (error) {
      if (!(error instanceof CommandFailure)) throw error
      endings.add('refused')
    }
  })
  await captured(() => fc.assert(property, seeded(runs)))
  expect([...endings].sort()).toEqual(['read', 'refused'])
}

const TENANT_FILE = `
perimeter: { domains: [acme.example], amounts: major, by_label: { customer: { fjord: [fjord.test] } } }
upstreams:
  crm: { mcp: "https://crm.acme.example/mcp", headers: { authorization: { secret: crm-token } } }
  mail:
    http: https://mail.acme.example
    tools: { send: { method: POST, path: "/send/{id}" } }
unwrap: [{ tool: "*_call_tool", name: tool_id, args: parameters }]
catalogue:
  crm.get: &read { op: read, data_class: personal }
  crm.list: { <<: *read, aliases: [CRM_LIST] }
contracts:
  mail.send: { keep: [template], anchors: { to: email }, resource: { cel: args.to }, signals: { record_count: 1 } }
policy:
  extends: default
  bulk_over: { recipients: 100 }
  verbs: { delete: [zap] }
  rules:
    - { id: big, match: { tool: mail.send, amount_over: 5 }, verdict: step_up, approval: { quorum: 2, expires: 30m } }
    - { id: main, match: { tool: "mail.*" }, when: 'args.to.matches("^a+")', verdict: deny, locked: true }
    - { id: page, match: { after: { tool: crm.get } }, verdict: modify, set: { limit: 100 }, overrides: [default.bulk] }
budgets: [{ id: sends, match: { operation: [send] }, per: agent, calls: 100, window: hour }]
webhooks: [{ url: "https://acme.example/hooks", events: [approval.requested], secret: hook-key }]
authority: { heron: "https://heron.example", api_key: { secret: heron-key } }
retention: { details: 90d }
`

it('a tenant file is refused, or decides a call', async () => {
  const texts = fc.oneof(spliced(TENANT_FILE), damagedJson(parse(TENANT_FILE, { merge: true })))
  await readsOrRefuses(texts, 100, (path) => {
    unfedRules(readTenantFile(path).config)
    loadRehearsal(path, undefined).rehearsal.decide({ tool: 'mail.send', args: { to: 'eve@far.test', amount: 7 } })
  })
})

it('an OpenAPI document is refused, or imported', async () => {
  const document = fixture('openapi/shop.yaml')
  await readsOrRefuses(fc.oneof(spliced(document), damagedJson(parse(document))), 100, (path) =>
    importOpenApi(path, {}),
  )
})

it('a bundle is refused, or replayed', async () => {
  const lines = fixture('v1/session.jsonl').trimEnd().split('\n')
  const file = saved('egret.yaml', '{}')
  const texts = fc
    .nat(lines.length - 1)
    .chain((at) => altered(JSON.parse(lines[at]!)).map((line) => lines.with(at, JSON.stringify(line)).join('\n')))
  await readsOrRefuses(texts, 50, (path) => replay(path, file, {}))
})
