// The console's one download: a ZIP of what the verifier asks for.
import { unzipRaw } from 'unzipit'

export const ARCHIVE_PARTS = { bundle: 'bundle.jsonl', checkpoint: 'checkpoint.txt', keys: 'jwks.json' } as const

export type ArchivePart = keyof typeof ARCHIVE_PARTS

/**
 * Undefined unless `file` is such a ZIP. The console compresses nothing, so a part is a slice of the file and takes no
 * memory. A name that comes twice is refused, since another program might unpack the other one.
 */
export async function archivePart(file: Blob, part: ArchivePart): Promise<Blob | undefined> {
  if ((await file.slice(0, 2).text()) !== 'PK') return undefined
  try {
    const [entry, twin] = (await unzipRaw(file)).entries.filter(({ name }) => name === ARCHIVE_PARTS[part])
    return entry?.compressionMethod === 0 && !twin ? await entry.blob() : undefined
  } catch {
    return undefined
  }
}
