// The real Ledger, rounds and export over a scripted log, in that log's time.
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { EgretError } from '../../src/core/errors.ts'
import { logOrigin, verifierKey } from '../../src/core/evidence/checkpoint.ts'
import { type ExportRequest, exportBundle } from '../../src/ledger/export.ts'
import { CosignedCheckpoints } from '../../src/ledger/witnessing/cosigned.ts'
import type {
  CosignedHead,
  WitnessAnswer,
  WitnessingPorts,
  WitnessingState,
} from '../../src/ledger/witnessing/ports.ts'
import { WitnessRounds } from '../../src/ledger/witnessing/rounds.ts'
import { memoryLedger } from '../support/memory-ledger.ts'
import { ScriptedLog, SIGNER } from '../support/scripted-log.ts'
import type { TestWitness } from '../support/witness.ts'

const LOG_KEY = await createSigner('witnesses', new Uint8Array(32).fill(2))

export class WitnessedLog extends ScriptedLog {
  state: WitnessingState | undefined
  alarm: number | undefined
  /** What a witness's server does in place of answering. */
  readonly outages = new Map<TestWitness, () => Promise<WitnessAnswer>>()
  readonly #history: CosignedHead[] = []
  readonly #memory = memoryLedger(this.tenant, SIGNER)
  readonly #rounds: WitnessRounds
  readonly #cosigned: CosignedCheckpoints
  #named: { url: string; key: string; witness: TestWitness }[] = []
  #sent = 0

  constructor(...witnesses: TestWitness[]) {
    super()
    const { ledger } = this.#memory
    const ports: WitnessingPorts = {
      store: {
        state: () => structuredClone(this.state),
        put: (state, kept = []) => {
          this.state = structuredClone(state)
          this.#history.push(...structuredClone(kept))
        },
        historyAfter: (size) => this.#history.filter((head) => head.size > size),
      },
      now: () => this.now,
      settings: async () => ({ witnesses: this.#named, logKey: LOG_KEY }),
      signer: () => this.#memory.ports.signer(),
      size: () => ledger.size(),
      head: () => ledger.checkpoint(),
      hashes: (nodes) => ledger.hashes(nodes),
      addCheckpoint: async (url, body) => {
        const { witness } = this.#named.find((one) => one.url === url)!
        return this.outages.get(witness)?.() ?? { ...witness.answer(body, this.now), until: null }
      },
      wakeAt: async (time) => {
        this.alarm = Math.min(this.alarm ?? time, time)
      },
      failed: () => {},
    }
    this.#rounds = new WitnessRounds(this.tenant, ports)
    this.#cosigned = new CosignedCheckpoints(this.tenant, ports)
    if (witnesses.length > 0) this.name(...witnesses)
  }

  /** Writes a tenant file with these witnesses, and gives them the log's key. */
  name(...witnesses: TestWitness[]) {
    this.#named = witnesses.flatMap((witness, at) => {
      witness.logKey = verifierKey(logOrigin(this.tenant), LOG_KEY.publicKey)
      return witness.signers.map(({ key }) => ({ url: `https://w${at}.example`, key, witness }))
    })
    const named = witnesses.length > 0 && { witnesses: witnesses.length }
    this.event('config.written', { policy: this.policy.hash, catalogue: this.catalogue.hash, ...named })
  }

  takeDown(witness: TestWitness) {
    this.outages.set(witness, () => Promise.reject(new EgretError('unavailable', 'timeout', 'No answer.')))
  }

  /** Appends what has been written since the last time. */
  async deliver() {
    const fresh = this.written.slice(this.#sent)
    this.#sent = this.written.length
    const ranges = fresh.map(({ chain, record }) => ({ chain, from: record.position, records: [record.body] }))
    for (const range of ranges) await this.#memory.ledger.append([range])
    await this.#rounds.appended(ranges)
  }

  /** Delivers, and goes on to the alarm. Gives how long that was. */
  async round() {
    await this.deliver()
    const waited = Math.max(0, this.alarm! - this.now)
    this.now += waited
    this.alarm = undefined
    await this.#rounds.run()
    return waited
  }

  override async checkpoint() {
    await this.deliver()
    return this.#cosigned.join(await this.#memory.ledger.checkpoint()).note
  }

  override async bundle(request: ExportRequest = {}) {
    await this.deliver()
    const { ledger } = this.#memory
    const ports = {
      tenant: this.tenant,
      signer: await this.#memory.ports.signer(),
      now: () => this.now,
      document: async (hash: string) => this.documents.get(hash) ?? null,
      ledger: {
        checkpoint: async () => this.#cosigned.join(await ledger.checkpoint()),
        hashes: ledger.hashes.bind(ledger),
        records: ledger.records.bind(ledger),
        provenRecords: ledger.provenRecords.bind(ledger),
        catchUp: async () => 0,
        details: async () => [],
        cosignedCheckpoint: this.#cosigned.newest.bind(this.#cosigned),
        cosignedForBundle: this.#cosigned.forBundle.bind(this.#cosigned),
      },
    }
    return (await Array.fromAsync(await exportBundle(ports, request))).join('')
  }

  signWith(signer: typeof SIGNER) {
    this.#memory.ports.signer = async () => signer
  }

  call() {
    return this.session().run('crm.get_note')
  }
}
