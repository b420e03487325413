import { MAX_TENANT_FILE_BYTES } from '../../core/config/tenant-file.ts'
import { type Digest, hashText } from '../../core/crypto/hash.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { EgretError } from '../../core/errors.ts'
import { buildCatalogue, type CatalogueDocument, type GivenEntry } from '../../core/policy/catalogue.ts'
import { catalogueBodySchema } from '../../core/wire/heron.ts'
import { loggedToolName } from '../../core/wire/heron-names.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import { CATALOGUE_SOURCE } from '../../tenancy/publish.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import { readText } from '../body.ts'
import { type HeronVisit, isSignedBy, parseBody } from './visit.ts'

interface Published {
  ok: true
  catalog_hash: Digest
  tools: number
  signature_valid: boolean
  replay?: true
}

/** A tenant has one published catalogue, which the next replaces. Its own file is believed before it. */
export const HERON_CATALOGUE: string = `${CATALOGUE_SOURCE}heron`

export async function publishCatalogue(visit: HeronVisit): Promise<Published> {
  const { env, tenant, caller } = visit
  const { tools, signature } = parseBody(catalogueBodySchema, await readText(visit.request, MAX_TENANT_FILE_BYTES))
  const text = canonicalize(canonicalCatalogue(tools))
  const catalogue = canonicalCatalogue(tools.map(withLoggedNames))
  const hash = hashText(text)
  const facts = { tools: catalogue.tools.length, signature_valid: await isSignedBy(caller, text, signature) }
  const document = { ...catalogue, signature, signature_valid: facts.signature_valid }

  // The object is asked, since this isolate's lease may not show a catalogue that was published a moment ago.
  const { documents } = await tenantObject(env, tenant.id).lease()
  const isReplay = documents[HERON_CATALOGUE] === hashText(JSON.stringify(document))
  if (isReplay) return { ok: true, catalog_hash: hash, ...facts, replay: true }

  // The merged catalogue, which decisions name, is logged in the same commit where it changes.
  const events = [{ event: 'catalogue.published', data: { catalog_hash: hash, ...facts }, detail: { signature } }]
  await changeTenant(visit, (object) =>
    object.putDocuments(caller, { documents: { [HERON_CATALOGUE]: document }, events }),
  )
  return { ok: true, catalog_hash: hash, ...facts }
}

/** Calls are looked up under the names that the log has for them. */
function withLoggedNames(entry: GivenEntry): GivenEntry {
  return { ...entry, name: loggedToolName(entry.name), aliases: entry.aliases?.map(loggedToolName) }
}

function canonicalCatalogue(tools: GivenEntry[]): CatalogueDocument {
  try {
    return buildCatalogue(tools)
  } catch (error) {
    if (!(error instanceof EgretError)) throw error
    throw new EgretError('invalid_request', 'invalid_catalogue', error.message, error.extras)
  }
}
