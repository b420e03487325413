// The log's side of C2SP tlog-witness: one checkpoint to one witness.
import type { Witness } from '../../core/config/witnesses.ts'
import { consistencyPath } from '../../core/crypto/merkle.ts'
import { EgretError } from '../../core/errors.ts'
import { parseCheckpoint, signatureLine } from '../../core/evidence/checkpoint.ts'
import { cosignedAt, findCosignature, parseWitnessKey } from '../../core/evidence/cosignature.ts'
import type { SignedHead } from '../ledger.ts'
import type { WitnessingPorts } from './ports.ts'

export type Submitted = { line: string; at: number } | { failure: string; until?: number | null }

/** The first may have a stale size, and the second may race with the same witness under its other key. */
const MAX_REQUESTS = 3
const REFUSALS: Record<number, string> = { 403: 'log_key_unknown', 404: 'log_unknown', 422: 'log_forked' }

/** `known` is the size that the witness is thought to have. Where it has another, it says so, and is asked again. */
export async function submit(
  ports: Pick<WitnessingPorts, 'hashes' | 'addCheckpoint'>,
  { url, key }: Witness,
  { size, note }: SignedHead,
  known: number,
): Promise<Submitted> {
  try {
    for (let old = known, requests = 1; ; requests++) {
      const proof = await ports.hashes(consistencyPath(old, size))
      const { status, body, until } = await ports.addCheckpoint(url, [`old ${old}`, ...proof, '', note].join('\n'))
      if (status === 200) return await cosignatureIn(body, note, key)
      const held = status === 409 && /^\d{1,20}$/.test(body.trim()) ? Number(body) : undefined
      if (held !== undefined && held > size) return { failure: 'log_cut' }
      // With the sizes agreed, a conflict is about the root.
      if (status === 409 && old === size && (held ?? old) === old) return { failure: 'log_forked' }
      if (held === undefined || requests === MAX_REQUESTS)
        return { failure: REFUSALS[status] ?? `http_${status}`, until }
      old = held
    }
  } catch (error) {
    return { failure: error instanceof EgretError ? error.code : 'unreachable' }
  }
}

/** Only a line that holds under the configured key is kept. */
async function cosignatureIn(answer: string, note: string, configured: string): Promise<Submitted> {
  const key = parseWitnessKey(configured)
  const checkpoint = parseCheckpoint(`${note}${answer.trimEnd()}\n`)
  const found = key && checkpoint && findCosignature(checkpoint, key)
  const at = found ? await cosignedAt(checkpoint.text, found, key) : null
  return found && at !== null ? { line: signatureLine(found), at } : { failure: 'cosignature_invalid' }
}
