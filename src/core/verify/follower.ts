// Verifies a log in parts, from its first record, as strictly as one full bundle. Only `egret monitor` uses it.
import type { Sha256 } from '../crypto/merkle.ts'
import { MINUTE } from '../duration.ts'
import type { HeaderLine } from '../evidence/bundle.ts'
import type { BundleSource } from '../evidence/bundle-reader.ts'
import { type Checkpoint, parseCheckpoint } from '../evidence/checkpoint.ts'
import type { KeySet } from '../evidence/keys.ts'
import { type Running, startRunning } from './bundle.ts'
import { Signatures } from './keys.ts'
import { Receipts } from './receipts.ts'
import { Audit, type Report } from './report.ts'
import { checkBundle } from './verify.ts'
import type { WitnessPolicy } from './witnesses.ts'

/** A caller's report or a read-back may explain an action for this long after it ended. */
const EXPLANATION_MS = 5 * MINUTE

/** After a part that is not sound, it is of no more use. */
export class LogFollower {
  /** The index of the first record that it has not seen. */
  next = 0
  /** The latest part's, which may reach past `next`. */
  checkpoint: Checkpoint | undefined
  readonly #audit = new Audit()
  readonly #running: Running = startRunning(this.#audit, true, false)
  readonly #sha256: Sha256
  #exportedAt = 0

  constructor(sha256: Sha256) {
    this.#sha256 = sha256
  }

  /** Reports what this part alone shows. Too few cosignatures are no fault here, since they may be on their way. */
  async take(part: BundleSource, keys: KeySet, witnesses?: WitnessPolicy): Promise<Report> {
    const audit = this.#audit
    const signatures = new Signatures(keys, audit)
    const saved = this.checkpoint
    let header: HeaderLine | undefined
    const carried = (given: HeaderLine): Running => {
      header = given
      return this.#running
    }
    audit.clear()
    const report = await checkBundle(part, {
      audit,
      signatures,
      receipts: new Receipts(audit, signatures),
      saved,
      sha256: this.#sha256,
      witnesses: witnesses && { ...witnesses, mayLag: true },
      carried,
    })
    if (!report.ok || !header) return report
    const checkpoint = parseCheckpoint(header.checkpoint) as Checkpoint
    const { from, to } = header.scope === 'range' ? header : { from: 0, to: checkpoint.size }
    if (header.scope === 'session' || from !== this.next || (from === to && to < checkpoint.size)) {
      audit.fault('tree', 'part_misplaced', 'from', `It does not go on from record ${this.next}.`, null)
    } else if (report.checks.saved_checkpoint === 'undecided') {
      audit.fault('saved_checkpoint', 'proof_missing', 'consistency', 'Nothing ties it to the last checkpoint.', null)
    }
    this.next = to
    this.checkpoint = checkpoint
    this.#exportedAt = Date.parse(header.exported_at)
    return audit.report({ tenant: report.tenant, checkpoint: report.checkpoint, witnessed: report.witnessed })
  }

  /** Whether the parts reach their checkpoint. Only then has every policy that they use been published in them. */
  get isCaughtUp(): boolean {
    return this.next === this.checkpoint?.size
  }

  /** Reports what only all the parts together show. Call it when caught up. */
  settle(): Report {
    this.#audit.clear()
    this.#running.chains.settle(this.#exportedAt - EXPLANATION_MS)
    this.#running.publication?.finish(this.#audit)
    return this.#audit.report({})
  }
}
