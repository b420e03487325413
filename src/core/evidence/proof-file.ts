// C2SP tlog-proof. The record travels as the `extra` line, so the file can be checked with nothing but a key.
import { toBase64 } from '../crypto/base64.ts'
import { utf8 } from '../crypto/bytes.ts'

export const PROOF_FILE_TAG = 'c2sp.org/tlog-proof@v1'

export interface ProofFile {
  /** The record's RFC 8785 text. */
  text: string
  index: number
  proof: string[]
  note: string
}

export function formatProofFile({ text, index, proof, note }: ProofFile): string {
  return [PROOF_FILE_TAG, `extra ${toBase64(utf8(text))}`, `index ${index}`, ...proof, '', note].join('\n')
}
