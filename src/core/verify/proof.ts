import { fromBase64 } from '../crypto/base64.ts'
import { fromUtf8 } from '../crypto/bytes.ts'
import { leafHash, verifyInclusion } from '../crypto/merkle.ts'
import { PROOF_FILE_TAG } from '../evidence/proof-file.ts'
import type { RecordBody } from '../evidence/record.ts'
import { linesOf, readCheckpoint, readKeys } from './inputs.ts'
import { Signatures } from './keys.ts'
import { Audit, type Report } from './report.ts'
import type { VerifyOptions } from './verify.ts'
import { readWitnesses, Witnesses } from './witnesses.ts'

/**
 * Checks that a proof file's record is in the log. Judging its verdict takes its session's bundle.
 *
 * @example
 * ```ts
 * const { ok, record } = await verifyProof(await readFile('action.tlog-proof', 'utf8'), { keys })
 * ```
 */
export async function verifyProof(
  file: string,
  options: Pick<VerifyOptions, 'keys' | 'witnesses' | 'quorum'>,
): Promise<Report & { record?: RecordBody }> {
  const audit = new Audit()
  const signatures = new Signatures(await readKeys(options.keys), audit)
  const policy = readWitnesses(options)
  const witnesses = policy && new Witnesses(audit, policy)
  try {
    const [, tag, extra = '', index, path = '', note = ''] =
      /^(.*)\nextra (.*)\nindex (0|[1-9]\d*)\n((?:.{43}=\n){0,64})([\s\S]*)$/.exec(linesOf(file).join('\n')) ?? []
    if (tag !== PROOF_FILE_TAG) throw new SyntaxError()
    const entry = fromBase64(extra)
    const record: RecordBody = JSON.parse(fromUtf8(entry))
    const checkpoint = readCheckpoint(note)
    const place = { check: 'signatures', line: null, field: 'checkpoint' } as const
    signatures.requireInService(
      await signatures.ofCheckpoint(record.tenant, checkpoint, place),
      Date.parse(record.at),
      place,
    )
    audit.ran('tree')
    if (!verifyInclusion(leafHash(entry), Number(index), linesOf(path).map(fromBase64), checkpoint)) {
      audit.fault('tree', 'proof_invalid', 'proof', 'The proof does not put this record in the log.')
    }
    await witnesses?.read(checkpoint)
    witnesses?.see(Number(index), Date.parse(record.at))
    return { ...audit.report({ tenant: record.tenant, ...(witnesses && { witnessed: witnesses.finish() }) }), record }
  } catch {
    audit.stop('proof_malformed', null, 'It is not a whole proof file.')
    return audit.report({})
  }
}
