import { Webhook } from 'standardwebhooks'
import { describe, expect, test } from 'vitest'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { ok } from '../support/gateway.ts'
import type { Received } from '../support/http-server.ts'
import { exported, fitsSchema } from '../support/otlp.ts'
import { act, times, useShops } from '../support/shop.ts'
import { areValidBlocks, buttonsOf, wordsOf } from '../support/slack.ts'
import { queueTap } from '../support/tapped-worker.ts'

const { tap, adjust } = queueTap()
const openShop = useShops({ adjust })
const WAIT = { timeout: 30_000, interval: 20 }
const principal = { type: 'human', ref: 'cat@acme.test' }
const bodiesOf = (received: Received[]): any[] => received.map(({ body }) => JSON.parse(body))

async function shopWithSecrets(
  secrets: Record<string, string>,
  sections: object,
  answer?: (seen: Received) => unknown,
) {
  const shop = await openShop({}, answer)
  for (const [name, value] of Object.entries(secrets)) await ok(shop.admin.put(`/v1/secrets/${name}`, { value }))
  await shop.reconfigure(sections)
  return shop
}

describe('OpenTelemetry', () => {
  test("a call's spans join the caller's trace, and every request fits the protocol's schema", async () => {
    const collector = await openShop.serve(() => ({}))
    const telemetry = { otlp: `${collector.url}/`, headers: { authorization: { secret: 'otlp', prefix: 'Bearer ' } } }
    const shop = await shopWithSecrets({ otlp: 'token' }, { telemetry }, ({ path }) =>
      Response.json({}, { status: path === '/list_orders' ? 400 : 200 }),
    )
    const [traceId, parentSpanId] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7']
    const call = { tool: 'shop.refund', args: { note: 'zq7marker' }, principal }
    const held = await ok(shop.agent.post('/v1/actions', call, { traceparent: `00-${traceId}-${parentSpanId}-01` }))
    const ran = await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'approve' }))
    for (const tool of ['wipe', 'list_orders']) await act(shop.agent, tool)
    const seen = () => exported(collector.received)
    await expect.poll(() => [seen().spans.length, seen().records.length], WAIT).toEqual([9, 6])

    const { spans, records } = seen()
    const [whole, decide, wait, upstream] = spans.filter((span) => span.traceId === traceId)
    const nanos = (time: string) => `${Date.parse(time)}000000`
    expect(whole).toMatchObject({
      name: 'execute_tool shop.refund',
      parentSpanId,
      startTimeUnixNano: nanos(ran.created_at),
      endTimeUnixNano: nanos(ran.ended_at),
      attributes: { 'gen_ai.agent.name': 'bot', 'egret.action.id': held.id, 'egret.action.status': 'executed' },
    })
    expect([decide, wait, upstream]).toMatchObject([
      { name: 'decide', parentSpanId: whole.spanId, attributes: { 'egret.action.verdict': 'STEP_UP' } },
      { name: 'wait for approval', parentSpanId: whole.spanId, endTimeUnixNano: nanos(ran.approval.votes[0].at) },
      { name: 'call upstream', parentSpanId: whole.spanId, startTimeUnixNano: nanos(ran.released_at) },
    ])
    expect(shop.upstream.received[0]!.headers.traceparent).toBe(`00-${traceId}-${upstream.spanId}-01`)
    const roots = spans.filter((span) => !span.parentSpanId)
    expect(roots.map(({ name, status }) => [name, status?.code])).toEqual([
      ['execute_tool shop.wipe', undefined],
      ['execute_tool shop.list_orders', 2],
    ])
    expect(records.filter(({ spanId }) => spanId === whole.spanId).map(({ eventName }) => eventName)).toEqual([
      'egret.approval.requested',
      'egret.approval.decided',
      'egret.action.ended',
    ])
    expect(records.find(({ eventName }) => eventName === 'egret.config.written')).toMatchObject({
      severityText: 'WARN',
      attributes: { 'egret.event.actor.role': 'admin' },
    })

    for (const request of collector.received) {
      expect(request.headers).toMatchObject({ authorization: 'Bearer token', 'content-type': 'application/json' })
      expect(fitsSchema(request), request.body).toBe(true)
      expect(request.body).not.toMatch(/zq7marker|acme\.test/)
    }
    const { path, body } = collector.received.find((request) => request.path === '/v1/traces')!
    for (const field of ['"kind"', '"stringValue"'])
      expect(fitsSchema({ path, body: body.replace(field, '"x"') })).toBe(false)
  })
})

describe('webhooks', () => {
  test("Splunk, Datadog and a signed batch each get many sessions' events in few requests", async () => {
    const [splunk, datadog, own] = await times(3, () => openShop.serve(() => ({})))
    const secrets = { hec: 'hec-token', dd: 'dd-key', hook: 'whsec_c2VjcmV0' }
    const events = ['action.ended']
    const webhooks = [
      { url: splunk!.url, events, format: 'splunk', headers: { Authorization: { secret: 'hec', prefix: 'Splunk ' } } },
      { url: datadog!.url, events, format: 'datadog', headers: { 'DD-API-KEY': { secret: 'dd' } } },
      { url: own!.url, events, secret: 'hook', batch: true },
    ]
    const shop = await shopWithSecrets(secrets, { webhooks })
    const ids = (await times(12, (index) => act(shop.agent, 'wipe', { session: `s${index}` })))
      .map(({ id }) => id)
      .sort()
    const inSplunk = () => splunk!.received.flatMap(({ body }) => body.split('\n').map((line) => JSON.parse(line)))
    const inDatadog = () => bodiesOf(datadog!.received).flat()
    const inOwn = (): any[] =>
      own!.received.flatMap(({ body, headers }) => new Webhook(secrets.hook).verify(body, headers as any))
    const all = () => [inSplunk().map(({ event }) => event), inDatadog(), inOwn()]
    await expect.poll(() => all().map((got) => got.map(({ data }) => data.id).sort()), WAIT).toEqual([ids, ids, ids])

    for (const server of [splunk, datadog, own]) expect(server!.received.length).toBeLessThan(12)
    const event = { id: expect.stringMatching(/^msg_/), type: 'action.ended', data: { tenant: shop.slug } }
    const [first] = inSplunk()
    expect(first).toMatchObject({ time: Date.parse(first.event.timestamp) / 1000, source: 'egret', event })
    expect(inDatadog()[0]).toMatchObject({ ddsource: 'egret', status: 'info', message: 'A call ended', ...event })
    expect(splunk!.received[0]!.headers.authorization).toBe('Splunk hec-token')
    expect(datadog!.received[0]!.headers['dd-api-key']).toBe('dd-key')
  })

  test('changes to the tenant and findings reach those who ask for them, and no older webhook', async () => {
    const [security, older] = [await openShop.serve(), await openShop.serve()]
    const events = ['config.*', 'key.*', 'stop.*', 'window.*', 'finding.*']
    const headers = { 'x-team': 'security' }
    const shop = await shopWithSecrets(
      {},
      {
        webhooks: [
          { url: security.url, events, headers },
          { url: older.url, headers },
        ],
      },
    )
    const key = await ok(shop.admin.post('/v1/keys', { role: 'approver', name: 'ann@acme.test' }))
    await ok(shop.admin.delete(`/v1/keys/${key.id}`))
    await ok(shop.admin.put('/v1/stops/tools/shop.refund', { reason: 'asked by ann@acme.test' }))
    const denied = await act(shop.agent, 'wipe', { mode: 'caller' })
    await ok(shop.agent.post(`/v1/actions/${denied.id}/result`, { outcome: 'EXECUTED' }))
    const released = await act(shop.agent, 'get_order', { mode: 'caller' })
    await ok(shop.agent.post(`/v1/actions/${released.id}/result`, { outcome: 'ABANDONED' }))
    await ok(shop.admin.post('/v1/break-glass', { reason: 'An outage', duration: '1m' }))

    const byType = () => Object.fromEntries(bodiesOf(security.received).map(({ type, data }) => [type, data]))
    await expect.poll(() => security.received.length + older.received.length, WAIT).toBe(9)
    const actor = { role: 'admin', key: expect.stringMatching(/^key_/) }
    expect(byType()).toMatchObject({
      'config.written': { actor, tenant: shop.slug },
      'key.created': { actor, id: key.id, role: 'approver' },
      'key.revoked': { actor, id: key.id },
      'stop.placed': { actor, scope: 'tool', name: 'shop.refund' },
      'window.opened': { actor, kind: 'break_glass' },
      'finding.executed_against_verdict': { id: denied.id },
      'finding.outcome_unknown': { id: released.id },
    })
    expect(JSON.stringify(security.received)).not.toContain('acme.test')
    expect(bodiesOf(older.received).map(({ type }) => type)).toEqual(['action.ended', 'action.ended'])
  })

  test('names reach only a webhook that includes them, and pass through no queue; Slack and Teams get the link', async () => {
    const [routed, slack, teams] = await times(3, () => openShop.serve())
    const webhooks = [
      { url: routed!.url, headers: { 'x-a': 'b' }, events: ['approval.*'], include: ['principal', 'approvers'] },
      { url: { secret: 'slack-url' }, format: 'slack', include: ['principal'] },
      { url: teams!.url, format: 'teams' },
    ]
    const approval = { approvers: ['approver-1', 'bob@acme.test'] }
    const shop = await shopWithSecrets({ 'slack-url': `${slack!.url}/services/T/B/x` }, { webhooks, approval })
    const held = await act(shop.agent, 'refund', { principal })
    await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'decline', reason: 'zq7marker' }))
    await expect.poll(() => [routed, slack, teams].map((server) => server!.received.length), WAIT).toEqual([2, 1, 1])

    expect(bodiesOf(routed!.received).map(({ data }) => data)).toMatchObject([
      { principal: principal.ref, approval: { ...approval, votes: [] } },
      { principal: principal.ref, approval: { votes: [{ approver: 'approver-1', decision: 'decline' }] } },
    ])
    const [message] = bodiesOf(slack!.received)
    expect([slack!.received[0]!.path, areValidBlocks(message.blocks)]).toEqual(['/services/T/B/x', true])
    expect(wordsOf(message)).toMatch(/^A call is waiting for approval.*Tool: shop\.refund.*Principal: cat@acme\.test/s)
    expect(buttonsOf(message)).toMatchObject([{ url: held.approval.url }])
    expect(bodiesOf(teams!.received)[0].attachments).toMatchObject([
      { content: { type: 'AdaptiveCard', actions: [{ type: 'Action.OpenUrl', url: held.approval.url }] } },
    ])
    expect(JSON.stringify([tap.messages, teams!.received])).not.toMatch(/acme\.test|approver-1/)
    expect(JSON.stringify(routed!.received)).not.toContain('zq7marker')
  })
})

const url = 'https://acme.example/in'
const slack = { bot_token: { secret: 'a' }, signing_secret: { secret: 'b' } }
test.each([
  [{ webhooks: [{ url }] }, 'webhooks[0].secret is required'],
  [{ webhooks: [{ url, format: 'splunk', events: ['keys.*'] }] }, 'webhooks[0].events[0] matches no event'],
  [{ webhooks: [{ url, format: 'teams', batch: true }] }, 'webhooks[0].batch does not apply'],
  [{ webhooks: [{ url, headers: { 'Webhook-Id': 'x' } }] }, 'is a header that the gateway sets itself'],
  [{ webhooks: [{ url: 'acme.example', secret: 'a' }] }, 'webhooks[0].url must be an https URL'],
  [{ telemetry: { otlp: `${url}/v1/traces` } }, 'telemetry.otlp must be the base URL'],
  [{ slack }, 'slack must have a channel'],
  [{ slack: { ...slack, channel: null } }, '"#name" in quotes'],
  [{ slack: { ...slack, channel: '#a', approvers: ['*'] } }, 'slack.approvers[0] must be an email address'],
])('a tenant file with %j is refused', (file, fault) => expect(() => parseTenantFile(file)).toThrow(fault))
