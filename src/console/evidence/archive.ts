// One download with all that the verifier asks for. Its checkpoint is the bundle's own, so the two always agree.
import { downloadZip } from 'client-zip'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { ARCHIVE_PARTS } from '../../core/evidence/archive.ts'
import type { HeaderLine } from '../../core/evidence/bundle.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { callApi } from '../api.ts'
import type { ConsoleVisit, Page } from '../page.ts'

type Part = { name: string; input: string | AsyncIterable<Uint8Array> }

async function* partsOf({ env, tenant, waitUntil }: ConsoleVisit, bundle: Response): AsyncGenerator<Part> {
  let checkpoint: string | undefined
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for await (const chunk of bundle.body ?? []) {
      // An export writes its header as a chunk of its own.
      checkpoint ??= (JSON.parse(fromUtf8(chunk)) as HeaderLine).checkpoint
      yield chunk
    }
  }
  yield { name: ARCHIVE_PARTS.bundle, input: chunks() }
  yield { name: ARCHIVE_PARTS.checkpoint, input: checkpoint ?? '' }
  // Read last, so that they include a key that was rotated in meanwhile.
  const { keySet } = await tenantById(env, tenant.id, { waitUntil })
  yield { name: ARCHIVE_PARTS.keys, input: `${JSON.stringify(keySet, null, 2)}\n` }
}

export const archiveFile: Page = {
  path: '/evidence/archive',
  needs: 'GET /v1/evidence',
  async render(visit) {
    const bundle = await callApi<Response>(visit, 'GET /v1/evidence', { query: visit.query })
    const headers = {
      'content-type': 'application/zip',
      'content-disposition': `attachment; filename="${visit.tenant.slug}-evidence.zip"`,
      'cache-control': 'no-store',
    }
    return new Response(downloadZip(partsOf(visit, bundle)).body, { headers })
  },
}
