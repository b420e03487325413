// The cosigned checkpoints that the log hands out.
import { fromBase64 } from '../../core/crypto/base64.ts'
import { consistencyPath } from '../../core/crypto/merkle.ts'
import type { WitnessedCheckpoint } from '../../core/evidence/bundle.ts'
import { signCheckpoint } from '../../core/evidence/checkpoint.ts'
import type { SignedHead } from '../ledger.ts'
import type { CosignedHead, WitnessingPorts } from './ports.ts'

/** Each costs a proof, and so reads of the bucket. */
const MAX_HISTORY_IN_BUNDLE = 32

const linesOf = (head?: CosignedHead): string => Object.values(head?.lines ?? {}).join('')
/** A witness that is changing keys has two lines, and counts once. */
const signersOf = ({ lines }: CosignedHead): number => new Set(Object.keys(lines).map((key) => key.split('+')[0])).size

export class CosignedCheckpoints {
  readonly #tenant: string
  readonly #ports: Pick<WitnessingPorts, 'store' | 'signer' | 'hashes'>

  constructor(tenant: string, ports: Pick<WitnessingPorts, 'store' | 'signer' | 'hashes'>) {
    this.#tenant = tenant
    this.#ports = ports
  }

  /** Adds the cosignatures that there are for just this size. */
  join({ size, note }: SignedHead): SignedHead {
    const heads = this.#ports.store.state()?.heads
    if (!heads) return { size, note }
    return { size, note: note + linesOf(heads.find((head) => head.size === size)), hasWitnesses: true }
  }

  /** The newest that `quorum` witnesses have signed. */
  async newest(quorum: number): Promise<SignedHead | null> {
    return this.#signed(this.#ports.store.state()?.heads.findLast((head) => signersOf(head) >= quorum))
  }

  /** Of those that hold the record at `index`, the one that most witnesses have signed. */
  async covering(index: number): Promise<SignedHead | null> {
    const heads = this.#ports.store.state()?.heads.filter(({ size }) => size > index) ?? []
    return this.#signed(heads.sort((a, b) => signersOf(b) - signersOf(a))[0])
  }

  /** For a bundle of the records [from, to) that ends at `size`: each witness's latest, and days spread over the range. */
  async forBundle(from: number, to: number, size: number): Promise<WitnessedCheckpoint[]> {
    const { store, hashes } = this.#ports
    const later = store.historyAfter(from)
    const history = later.slice(0, later.findLastIndex((head) => head.size < to) + 2)
    const step = Math.ceil(history.length / MAX_HISTORY_IN_BUNDLE)
    const spread = history.filter((_, at) => (history.length - 1 - at) % step === 0)
    const heads = [...spread, ...(store.state()?.heads ?? [])].filter((head) => head.size <= size)
    const paths = heads.map((head) => consistencyPath(head.size, size))
    const proofs = await hashes(paths.flat())
    return Promise.all(
      heads.map(async (head, at) => {
        const proof = proofs.splice(0, paths[at]?.length)
        return { checkpoint: await this.#note(head), proof }
      }),
    )
  }

  async #signed(head: CosignedHead | undefined): Promise<SignedHead | null> {
    return head ? { size: head.size, note: await this.#note(head), hasWitnesses: true } : null
  }

  async #note(head: CosignedHead): Promise<string> {
    const tree = { size: head.size, root: fromBase64(head.root) }
    return (await signCheckpoint(await this.#ports.signer(), this.#tenant, tree)) + linesOf(head)
  }
}
