// What the monitor asks the gateway for.
import { type Checkpoint, parseCheckpoint } from '../../core/evidence/checkpoint.ts'
import type { KeySet } from '../../core/evidence/keys.ts'
import { readKeys } from '../../core/verify/inputs.ts'
import { wholeBundle } from '../admin/whole-bundle.ts'
import { type Connection, RequestFailure } from '../connection.ts'
import { writeWhole } from '../files.ts'
import type { Archive } from './archive.ts'

/** An export is one request, and shares its CPU limit. */
const RECORDS_PER_PART = 20_000

/** Its signature is not checked, so it only says what to ask for. */
export async function latestCheckpoint(gateway: Connection): Promise<Checkpoint> {
  const note = await (await gateway.open('GET', '/log/checkpoint')).text().catch(() => '')
  const checkpoint = parseCheckpoint(note)
  if (checkpoint) return checkpoint
  throw new RequestFailure({ code: 'invalid_response', message: `${gateway.url} gave no checkpoint.` })
}

/**
 * Writes the records from `next` on to `path`. A log of a `size` below the `saved` one cannot give them, and is asked
 * for a bundle of no records, which is the signed evidence of the cut.
 */
export async function downloadPart(
  gateway: Connection,
  path: string,
  { next, saved, size }: { next: number; saved: number; size: number },
): Promise<void> {
  const to = size - next > RECORDS_PER_PART ? next + RECORDS_PER_PART : undefined
  const query = size < saved ? { from: size, to: size } : { from: next, to, extends: saved || undefined }
  await writeWhole([[path, wholeBundle(gateway, query)]], 0o666)
}

/** The gateway's keys, with those that it has listed before, which the archive still needs. */
export async function publishedKeys(gateway: Connection, archive: Archive): Promise<KeySet> {
  const published = await readKeys(await gateway.send<KeySet>('GET', '/.well-known/jwks.json'))
  const kept = archive.read(archive.keys)
  const before = kept === undefined ? [] : (await readKeys(kept)).keys
  const dropped = before.filter(({ x }) => !published.keys.some((key) => key.x === x))
  return { ...published, keys: [...published.keys, ...dropped] }
}
