// The requests that Heron's SDK 0.22.0 was recorded sending: the door takes them, and the client makes them.
import { describe, expect, test } from 'vitest'
import { createSigner } from '../../../src/core/crypto/ed25519.ts'
import { hashCanonical } from '../../../src/core/crypto/hash.ts'
import { indexCatalogue } from '../../../src/core/policy/catalogue.ts'
import { expandPolicy } from '../../../src/core/policy/expand.ts'
import { instructionsHash, shownTextHash } from '../../../src/core/reduce/commitments.ts'
import { scanRequest } from '../../../src/core/reduce/origin.ts'
import { compileReducer, reduceCall } from '../../../src/core/reduce/reducer.ts'
import * as bodies from '../../../src/outbound/authority/bodies.ts'
import { verifiedLog } from '../../support/evidence.ts'
import { ok, startGateway } from '../../support/gateway.ts'
import { vendorOf } from '../../support/heron.ts'
import { hasOutside, readOutside } from '../../support/outside.ts'

const transcript = hasOutside ? JSON.parse(readOutside('vectors/heron/wire-transcript.json')) : undefined

/** Gives the verdicts that the recording's mock gave. */
const policy = {
  extends: 'none',
  rules: [
    { id: 'all', verdict: 'allow' },
    { id: 'money', match: { data_class: 'financial' }, verdict: 'deny' },
    { id: 'outside', match: { destination: 'external' }, verdict: 'step_up' },
    { id: 'many', match: { operation: 'delete', count_over: 1 }, verdict: 'modify' },
    { id: 'blind', match: { operation: 'delete', not_after: { data_class: ['personal'] } }, verdict: 'step_up' },
    { id: 'early', match: { tool: 'crm.update_contact', not_after: { operation: ['execute'] } }, verdict: 'defer' },
  ],
}

describe.skipIf(!hasOutside)('the recorded wire', () => {
  test('is accepted by the door, with ids swapped and statements signed again', async ({ onTestFinished }) => {
    const gateway = await startGateway()
    onTestFinished(() => gateway.close())
    const tenant = await gateway.tenant({ policy })
    const { wire, signs } = await vendorOf(tenant)
    const ours = new Map<string, string>()
    const swap = (text: string) => text.replace(/\b(act|dec)_\d+\b|sha256:[0-9a-f]{64}/g, (id) => ours.get(id) ?? id)
    const decided = []
    for (const { request, mock_response } of transcript.steps.flatMap(({ exchanges }: any) => exchanges)) {
      const theirs = mock_response.body
      const { signature, ...payload } = JSON.parse(swap(request.body))
      const isShadowed = payload.signals?.human_authorized
      const window = isShadowed && (await ok(tenant.admin.post('/v1/shadow', { duration: '1m', reason: 'rehearsal' })))
      const headers = { 'idempotency-key': swap(request.headers['idempotency-key']) }
      const answer = await ok(wire.send(request.method, request.path, signature ? signs(payload) : payload, headers))
      if (window) await ok(tenant.admin.delete(`/v1/shadow/${window.id}`))
      if (signature) expect(answer).toEqual(theirs)
      if (theirs.head_hash) ours.set(theirs.head_hash, answer.head_hash)
      if (!theirs.action_id) continue
      const { verdict, effect } = theirs.decision
      expect(answer.decision, theirs.action_id).toMatchObject({ verdict, effect })
      ours.set(theirs.action_id, answer.action_id).set(theirs.chain.record_hash, answer.chain.record_hash)
      ours.set(theirs.decision.decision_id, answer.decision.decision_id)
      decided.push(answer)
    }
    const ended = await Promise.all(decided.map(({ action_id }) => ok(tenant.platform.get(`/v1/actions/${action_id}`))))
    const { report } = await verifiedLog(tenant, [...decided, ...ended])
    expect(decided).toHaveLength(17)
    // One call was ABANDONED. Another the mock refused, so the SDK never reported it.
    expect(report.findings.map(({ code }) => code).toSorted()).toEqual(['missing_execution', 'outcome_unknown'])
  })

  test('is what the client sends for the same inputs', async () => {
    const { vendorKid, vendorSeed, pseudonymSecret } = transcript.client
    const signer = await createSigner(vendorKid, Buffer.from(vendorSeed, 'base64'))
    let run: any
    let reducer: any
    let compared = 0
    for (const { input, now, exchanges } of transcript.steps) {
      const at = Date.parse(now)
      for (const [index, { request }] of exchanges.entries()) {
        const theirs = JSON.parse(request.body)
        let made: bodies.WireRequest
        if (request.path === '/v1/tool-catalog') {
          const tools = theirs.tools.toReversed()
          made = await bodies.catalogueRequest(signer, {
            ...indexCatalogue({ v: 1, tools: theirs.tools }),
            document: { v: 1, tools },
          })
          expect(JSON.stringify(made.body)).toBe(request.body)
        } else if (request.path === '/v1/sessions') {
          run = input
          const perimeter = run.edge && { domains: run.edge.internalDomains, amounts: 'minor' }
          reducer = compileReducer({ perimeter, contracts: run.contracts }, expandPolicy(undefined), pseudonymSecret)
          made = bodies.openRequest(reducer.tokenise, {
            session: run.sessionExternalId,
            agent: run.agent.externalId,
            principal: { ...run.principal, labels: { team: 'stays here' } },
            request: { hash: hashCanonical(run.request), tokens: scanRequest(reducer, run.request).request ?? [] },
            task: theirs.task,
            grant: run.grant && { ...theirs.grant, hash: hashCanonical(run.grant.document) },
            at,
          })
          // An agent has only its name here.
          theirs.agent = { external_id: theirs.agent.external_id }
        } else if (request.path === '/v1/actions') {
          made = bodies.actionRequest(reducer.tokenise, await questionOf(input, index, theirs, at))
        } else if (request.path === '/v1/executions') {
          const result = input.result ?? input.tool_returns
          made = await bodies.executionRequest(signer, {
            action: theirs.action_id,
            decision: theirs.decision_id,
            outcome: theirs.outcome,
            resultHash: result === undefined ? input.resultHash : hashCanonical(result),
            errorCode: theirs.error_code ?? undefined,
            at,
          })
          expect(JSON.stringify(made.body)).toBe(request.body)
        } else made = bodies.closeRequest(run.sessionExternalId)

        expect([made.method, made.path, JSON.parse(JSON.stringify(made.body))]).toEqual([
          request.method,
          request.path,
          theirs,
        ])
        const isHashedKey = request.headers['idempotency-key'].startsWith('action:sha256:')
        if (!isHashedKey) expect(made.idempotencyKey).toBe(request.headers['idempotency-key'])
        compared++
      }
    }
    expect(compared).toBe(43)

    async function questionOf(input: any, index: number, theirs: any, at: number): Promise<any> {
      const { id, name, args } = input.calls?.[index] ?? input.call ?? input
      const { inferred, inference_model, inference_prompt_hash, inference_slice, resolves_action } =
        theirs.signals ?? {}
      const inference = { inference_model, inference_prompt_hash, inference_slice }
      const row = inferred && JSON.parse(run.intent.reply).calls.find(({ ref }: any) => ref === id)
      const claims = row && {
        ...Object.fromEntries(Object.entries({ ...row, op: row.operation }).filter(([, value]) => value !== 'unknown')),
        inferred: 'operation,data_class,destination,reversibility',
      }
      const reduced = reduceCall(reducer, { tool: name, args }, { signals: claims })
      const { approved, approver, shownText } = { ...run.onStepUp, ...input }
      const vote = {
        decision: approved ? 'approve' : 'decline',
        approver,
        shownTextHash: shownText && (await shownTextHash(pseudonymSecret, shownText)),
      }
      const statedDetails = {
        ...inference,
        ...(input.signals && { ...input.signals, prior: 'approve' }),
        instructions_hash: run.instructions && (await instructionsHash(run.instructions)),
      }
      return {
        session: run.sessionExternalId,
        id,
        seq: theirs.seq,
        prev: theirs.chain.prev_hash,
        call: { ...reduced, argsHash: hashCanonical(args), statedDetails },
        answer: resolves_action && { to: resolves_action, vote },
        at,
      }
    }
  })
})
