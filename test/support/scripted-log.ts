// A gateway that holds the tenant's key and writes whatever a test tells it to, true or not.
import { createSigner, publicJwk } from '../../src/core/crypto/ed25519.ts'
import { hashText } from '../../src/core/crypto/hash.ts'
import { canonicalize } from '../../src/core/crypto/jcs.ts'
import { isoTime } from '../../src/core/duration.ts'
import type { KeySet } from '../../src/core/evidence/keys.ts'
import { signReceipt } from '../../src/core/evidence/receipt.ts'
import { type DecisionEntry, TENANT_CHAIN } from '../../src/core/evidence/record.ts'
import { actionId } from '../../src/core/ids.ts'
import { buildCatalogue, indexCatalogue } from '../../src/core/policy/catalogue.ts'
import { compilePolicy } from '../../src/core/policy/compile.ts'
import { decide } from '../../src/core/policy/decide.ts'
import { expandPolicy } from '../../src/core/policy/expand.ts'
import { afterRelease, contextOf, EMPTY_HISTORY } from '../../src/core/policy/history.ts'
import type { DecisionInputs } from '../../src/core/policy/inputs.ts'
import { extendChain, headAfter } from '../../src/gate/journal/chain.ts'
import type { StoredRecord } from '../../src/gate/journal/journal.ts'
import { type ExportRequest, exportBundle } from '../../src/ledger/export.ts'
import { catchUp, readDetails } from '../../src/ledger/sources.ts'
import { memoryLedger } from './memory-ledger.ts'

export const SIGNER = await createSigner('k1', new Uint8Array(32).fill(1))
export const KEYS: KeySet = {
  tenant: 'ten_1',
  keys: [{ ...publicJwk(SIGNER.kid, SIGNER.publicKey), created_at: '2030-01-01T00:00:00.000Z' }],
}

export const POLICY = expandPolicy({
  extends: 'none',
  otherwise: 'deny',
  rules: [
    { id: 'reads', match: { operation: 'read' }, verdict: 'allow' },
    { id: 'sends', match: { operation: 'send' }, verdict: 'allow' },
    { id: 'leak', match: { operation: 'send', after: { tool: 'hr.*' } }, verdict: 'deny' },
    { id: 'refunds', match: { tool: 'pay.refund' }, verdict: 'step_up', approval: { quorum: 2 } },
  ],
})
const CATALOGUE = buildCatalogue([{ name: 'hr.get_salary', signals: { op: 'read' } }, { name: 'crm.get_note' }])

export class ScriptedLog {
  now = Date.parse('2030-06-01T00:00:00Z')
  policy = compilePolicy(POLICY)
  catalogue = indexCatalogue(CATALOGUE)
  readonly tenant: string
  /** Every record, in the order written. */
  readonly written: { chain: string; record: StoredRecord }[] = []
  readonly admin: ScriptedChain
  readonly documents = new Map<string, string>()
  #sessions = 0

  constructor(tenant = KEYS.tenant) {
    this.tenant = tenant
    this.admin = new ScriptedChain(this, TENANT_CHAIN)
    this.publish()
  }

  publish(policy = this.policy.document) {
    this.policy = compilePolicy(policy)
    this.event('config.written', { policy: this.policy.hash, catalogue: this.catalogue.hash })
  }

  event(event: string, data: object) {
    this.admin.add({ type: 'admin', event, actor: { role: 'admin' }, data })
  }

  session(open: object = {}) {
    const chain = new ScriptedChain(this, hashText(String(this.#sessions++)).slice(-24))
    return chain.add({ type: 'open', agent: 'bot', stated: [], ...open })
  }

  /** A Ledger that holds the first `size` records. With `tenantLast`, the tenant's chain arrives after all others. */
  async ledger(size = this.written.length, tenantLast = false) {
    const { ledger } = memoryLedger(this.tenant, SIGNER)
    for (const { chain, record } of this.written.slice(0, size)) {
      if (tenantLast && chain === TENANT_CHAIN) continue
      await ledger.append([{ chain, from: record.position, records: [record.body] }])
    }
    await ledger.archive()
    return ledger
  }

  async checkpoint(size?: number) {
    return (await (await this.ledger(size)).checkpoint()).note
  }

  async bundle(request: ExportRequest = {}, tenantLast = false) {
    const ledger = await this.ledger(undefined, tenantLast)
    const read = async (chain: string, from: number, to: number) =>
      this.written.flatMap((one) => (one.chain === chain ? one.record : [])).slice(from, to)
    const chunks = await exportBundle(
      {
        tenant: this.tenant,
        signer: SIGNER,
        now: () => this.now,
        document: async (hash) => this.documents.get(hash) ?? null,
        ledger: Object.assign(ledger, {
          catchUp: (chain: string) => catchUp(ledger, read, chain),
          details: (places: { chain: string; position: number }[]) => readDetails(read, places),
        }),
      },
      request,
    )
    return (await Array.fromAsync(chunks)).join('')
  }
}

export class ScriptedChain {
  head = headAfter(undefined)
  history = EMPTY_HISTORY
  /** The latest decision. */
  decision!: DecisionEntry
  readonly log: ScriptedLog
  readonly name: string

  constructor(log: ScriptedLog, name: string) {
    this.log = log
    this.name = name
  }

  add(entry: any) {
    const { log, name: chain } = this
    const position = this.head.next
    const draft = { entry, detail: { note: `détail ${position}` } }
    const { bodies, details, head } = extendChain({ tenant: log.tenant, chain }, this.head, log.now++, [draft])
    log.written.push({ chain, record: { position, body: bodies[0]!, detail: details[0]! } })
    this.head = head
    return this
  }

  /** Decides honestly, then records `changes` over the result. */
  decide(tool: string, changes: Partial<DecisionEntry> = {}, given: Partial<DecisionInputs> = {}) {
    const { policy, catalogue, documents } = this.log
    for (const { hash, document } of [policy, catalogue]) {
      if (!documents.has(hash)) documents.set(hash, canonicalize(document))
    }
    const inputs = { tool, agent: 'bot', signals: {}, context: contextOf(policy, this.history), ...given }
    const { matched: _, ...judged } = decide(policy, catalogue, inputs)
    const action = actionId({ locator: this.name, position: this.head.next })
    const named = { engine: policy.document.v, policy: policy.hash, catalogue: catalogue.hash }
    this.decision = { type: 'decision', action, door: 'api', mode: 'gateway', inputs, ...named, ...judged, ...changes }
    return this.add(this.decision)
  }

  hold(changes: object = {}) {
    return this.#step('hold', { by: 'policy', quorum: 2, expires_at: isoTime(this.log.now + 60_000), ...changes })
  }

  answer(decision = 'approve', changes: object = {}) {
    return this.#step('answer', { decision, via: 'key', shown_text: false, ...changes })
  }

  release(changes: object = {}) {
    this.history = afterRelease(this.history, this.decision.inputs.tool, this.decision.classification)
    return this.#step('release', { deadline: isoTime(this.log.now + 60_000), ...changes })
  }

  /** A release that rests on the action's own answers. */
  releaseApproved() {
    return this.release({ approval: this.decision.action })
  }

  end(changes: object = {}) {
    return this.#step('outcome', { status: 'executed', outcome: 'EXECUTED', source: 'gateway', ...changes })
  }

  refuse(changes: object = {}) {
    return this.end({ status: 'denied', outcome: 'BLOCKED', ...changes })
  }

  amend(outcome: string, changes: object = {}) {
    return this.#step('amendment', { outcome, ...changes })
  }

  run(tool: string, changes: Partial<DecisionEntry> = {}) {
    return this.decide(tool, changes).release().end()
  }

  receipt() {
    const { log, name, head } = this
    return signReceipt(SIGNER, { tenant: log.tenant, locator: name, position: head.next - 1, head: head.hash! })
  }

  #step(type: string, members: object) {
    return this.add({ type, action: this.decision.action, ...members })
  }
}

/** Two sessions with an allowed, a denied and an approved call among them. */
export function ordinaryLog() {
  const log = new ScriptedLog()
  const first = log.session({ stated: ['task'] }).run('hr.get_salary')
  const second = log.session().decide('pay.refund').hold()
  first.decide('mail.send').refuse().add({ type: 'close', cause: 'caller' })
  second.answer().answer('approve', { shown_text: true }).releaseApproved().end()
  return { log, first, second }
}
