// The snapshot was made from release 1 by test/fixtures/make-surface.ts. Mend a loss; never make the snapshot again.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { beforeAll, expect, it, onTestFinished } from 'vitest'
import { client, ok, startGateway } from '../support/gateway.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { readSurface } from './read.ts'
import { type Surface, surfaceLosses } from './shape.ts'

const root = join(import.meta.dirname, '../..')
const release1: Surface = JSON.parse(
  `${gunzipSync(readFileSync(join(root, 'test/fixtures/v1-surface/surface.json.gz')))}`,
)

let today: Awaited<ReturnType<typeof readSurface>>
beforeAll(async () => {
  today = await readSurface(root)
}, 180_000)

// A template's policy may now hold values for each tenant to fill in, so its schema no longer lists its fields.
// They are the tenant file's, which are compared. The second test shows that these routes still take and give them.
const TEMPLATE_POLICY = /^(request POST|answer GET) \/v1\/templates\S*\.policy(\.\w+: is gone|: may now be missing)$/
// Before 0.3.317 that SDK runs the tool when a hook fails, so an older one was never guarded.
const UNSAFE_PEER = /^package\.@anthropic-ai\/claude-agent-sdk: no longer has ">=0\.3"$/

it('keeps all that release 1 offered', () => {
  expect(
    surfaceLosses(release1, today.surface).filter((loss) => !TEMPLATE_POLICY.test(loss) && !UNSAFE_PEER.test(loss)),
  ).toEqual([])
})

it("takes and gives back each field of release 1's templates", async () => {
  const rules = [{ id: 'no-drop', match: { tool: 'db.drop*' }, verdict: 'deny', locked: true }]
  const whole = { extends: 'strict', rules, otherwise: 'deny', verbs: { delete: ['zap'] }, bulk_over: { records: 5 } }
  const { body } = release1['request POST /v1/templates']!.shape.properties
  expect(Object.keys(whole)).toEqual(Object.keys(body.properties.policy.properties))
  const gateway = await startGateway()
  onTestFinished(gateway.close)
  const operator = client(gateway.url, OPERATOR_KEY)
  for (const [name, policy] of Object.entries({ whole, empty: {} })) {
    await ok(operator.post('/v1/templates', { name, policy }))
    expect((await ok(operator.get(`/v1/templates/${name}/1`))).policy).toEqual(policy)
  }
})

it.each<[string, (shape: any) => unknown, string]>([
  ['export ./core chainLink', (shape) => shape.calls[0].takes.properties[1].anyOf.shift(), '(…).1: no longer has null'],
  ['type ./sdk Session', (shape) => delete shape.properties.wrap, '.wrap: is gone'],
  [
    'request POST /t/{tenant}/v1/actions',
    (shape) => shape.properties.body.required.push('session'),
    '.body.session: is now required',
  ],
  [
    'request GET /t/{tenant}/v1/status',
    (shape) => (shape.properties.role.enum = ['admin', 'platform']),
    '.role: no longer has "auditor"',
  ],
  [
    'answer GET /healthz',
    (shape) => (shape.properties['application/json'].required = []),
    '.application/json.status: may now be missing',
  ],
  ['command egret dev', (shape) => delete shape.properties['--quiet'], '.--quiet: is gone'],
  ['command egret dev', (shape) => (shape.properties['--port'].default = 80), '.--port: its default is now 80'],
  ['tenant file', (shape) => (shape.properties.budgets.anyOf[0].maxItems = 5), '.budgets: maxItems is now 5'],
])('would notice a change to %s', (name, change, loss) => {
  const changed = structuredClone(today.surface[name]!)
  change(changed.shape)
  expect(surfaceLosses({ [name]: release1[name]! }, { [name]: changed })).toEqual([name + loss])
  expect(surfaceLosses({ [name]: release1[name]! }, {})).toEqual([`${name}: is gone`])
})

it('gives every export a comment and an example', () => {
  expect(today.listed.length).toBeGreaterThanOrEqual(97)
  expect(today.listed.filter(({ comment, hasExample }) => !comment || !hasExample)).toEqual([])
})

it('exports nothing that docs/reference/package.md does not name', () => {
  const page = readFileSync(join(root, 'docs/reference/package.md'), 'utf8')
  expect(today.listed.filter(({ name }) => name !== 'default' && !new RegExp(`\`${name}\\b`).test(page))).toEqual([])
})
