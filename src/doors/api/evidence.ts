// The log as others read it. Hashes and checkpoints are public; records are for auditors.
import * as z from 'zod'
import { MAX_WITNESSES } from '../../core/config/witnesses.ts'
import { utf8 } from '../../core/crypto/bytes.ts'
import { consistencyPath, inclusionPath } from '../../core/crypto/merkle.ts'
import { EgretError } from '../../core/errors.ts'
import { formatProofFile } from '../../core/evidence/proof-file.ts'
import { type ActionPlace, parseActionId } from '../../core/ids.ts'
import { dateOrTime, listOf, wholeList } from '../../core/wire/common.ts'
import { sessionId } from '../../core/wire/requests.ts'
import { noSuchAction } from '../../gate/action/action.ts'
import { sessionLocator } from '../../gate/locator.ts'
import { cosignedCheckpoint, type ExportRequest, exportBundle, rangeWithin } from '../../ledger/export.ts'
import { parseTilePath, TILE_WIDTH, tilePath } from '../../ledger/tiles.ts'
import { ledgerOf } from '../../objects/ledger.ts'
import { logBucket } from '../../platform/ledger-storage.ts'
import { logError } from '../../platform/log.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import type { Visit } from '../reach.ts'
import { defineRoute, type Route } from './route.ts'
import { SETTLE_MS } from './settle.ts'

const READERS = ['auditor', 'admin'] as const
const TEXT = 'text/plain; charset=utf-8'
const BUNDLE = 'application/x-ndjson'
const TILE = 'application/octet-stream'
/** A tile never changes, but a deleted tenant's slug can be given to another. */
const TILE_CACHING = 'public, max-age=3600'

const size = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number of records')
  .transform(Number)

const quorum = z.coerce.number().int().min(1).max(MAX_WITNESSES).optional()

const exportQuery = z
  .strictObject({
    session: sessionId.optional().describe('Only this session, with a proof for each record.'),
    action: z.string().optional().describe("Only this action's session."),
    from: size.optional().describe('The index in the log of the first record.'),
    to: size.optional().describe('The index after the last record.'),
    since: dateOrTime
      .optional()
      .describe('A range that holds every record from this date or time on. A date is in UTC.'),
    until: dateOrTime.optional().describe('A range that holds every record before this date or time.'),
    details: z.stringbool().optional().describe('Add the details that have not been erased.'),
    extends: size.optional().describe('The size of a saved checkpoint, to prove that the log extends it.'),
    quorum: quorum.describe('End at the newest checkpoint that so many witnesses have cosigned.'),
  })
  .refine(
    ({ session, action, from, to, since, until }) =>
      [session, action, from ?? to, since ?? until].filter((one) => one !== undefined).length < 2,
    {
      message: 'cannot be combined: give one of session, action, from and to, or since and until',
      path: ['session'],
    },
  )
  .refine(({ since, until }) => !since || !until || since < until, {
    message: 'must be later than since. It is left out, so one day ends at the next',
    path: ['until'],
  })

function file(body: BodyInit, type: string, caching = 'no-store', headers: Record<string, string> = {}): Response {
  return new Response(body, { headers: { 'content-type': type, 'cache-control': caching, ...headers } })
}

function placeOf(action: string): ActionPlace {
  const place = parseActionId(action)
  if (place === null) throw noSuchAction()
  return place
}

/** The bundle as a stream that is written only as fast as it is read. */
async function bundleResponse({ env, tenant }: Visit, request: ExportRequest): Promise<Response> {
  // Sessions cannot all be asked for their newest records, so those are given time to arrive.
  if (request.chain === undefined && request.to === undefined) await scheduler.wait(SETTLE_MS)
  const ledger = ledgerOf(env, tenant.id)
  const { document } = tenantObject(env, tenant.id)
  const ports = { tenant: tenant.id, signer: tenant.signer, now: Date.now, ledger, document }
  const chunks = await exportBundle(ports, request)
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await chunks.next().catch((error: unknown) => {
        logError('egret.export.failed', error, { 'egret.tenant.id': tenant.id })
        throw error
      })
      if (done) controller.close()
      else controller.enqueue(utf8(value))
    },
  })
  return file(stream, BUNDLE, 'no-store', { 'content-disposition': `attachment; filename="${tenant.slug}.jsonl"` })
}

async function proofFile({ env, tenant }: Visit, action: string): Promise<Response> {
  const { locator, position } = placeOf(action)
  const ledger = ledgerOf(env, tenant.id)
  await ledger.catchUp(locator)
  const { size, note, hasWitnesses } = await ledger.checkpoint()
  const [record] = await ledger.provenRecords(locator, position, position + 1, size)
  if (record === undefined || JSON.parse(record.text).action !== action) throw noSuchAction()
  const cosigned = hasWitnesses && (await ledger.cosignedCovering(record.index))
  if (!cosigned) return file(formatProofFile({ ...record, note }), TEXT)
  const proof = await ledger.hashes(inclusionPath(record.index, cosigned.size))
  return file(formatProofFile({ ...record, proof, note: cosigned.note }), TEXT)
}

async function readTile({ env, tenant }: Omit<Visit, 'caller'>, path: string): Promise<Uint8Array> {
  const tile = parseTilePath(path)
  // Full tiles come straight from the bucket, so that a crawler does not slow the appends.
  const archived = tile?.width === TILE_WIDTH ? await logBucket(env, tenant.id).get(tilePath(tile)) : null
  const bytes = archived ?? (tile && (await ledgerOf(env, tenant.id).tile(tile, tile.width)))
  if (bytes === null) throw new EgretError('not_found', 'tile_not_found', 'The log has no such tile.')
  return bytes
}

export const evidenceRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/evidence',
    summary: 'Export the log, a range of it or one session, as a bundle for `egret verify`',
    roles: READERS,
    query: exportQuery,
    produces: BUNDLE,
    handle({ query: { session, action, ...request }, ...context }) {
      const named = session === undefined ? undefined : sessionLocator(context.tenant, session)
      return bundleResponse(context, { ...request, chain: action === undefined ? named : placeOf(action).locator })
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/actions/{id}/proof',
    summary: "A C2SP proof file that an action's decision is in the log",
    roles: READERS,
    params: z.object({ id: z.string().describe("The action's id.") }),
    produces: TEXT,
    handle: (context) => proofFile(context, context.params.id),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/evidence/forks',
    summary: 'Records that were offered to the log and disagree with it: the first of each chain, up to 100',
    roles: READERS,
    response: listOf(
      z.object({
        chain: z.string().describe('The chain that offered it.'),
        position: z.int().describe('Its position in that chain.'),
        record: z.string().describe('The record that was offered.'),
      }),
    ),
    handle: async ({ env, tenant }) => wholeList(await ledgerOf(env, tenant.id).forks()),
  }),
  defineRoute({
    method: 'GET',
    path: '/log/checkpoint',
    summary: "The log's size and root, as a C2SP signed note with any cosignatures of that size",
    public: true,
    query: z.object({ quorum: quorum.describe('Give the newest checkpoint that so many witnesses have cosigned.') }),
    produces: TEXT,
    async handle({ env, tenant, query }) {
      const ledger = ledgerOf(env, tenant.id)
      return file((await (query.quorum ? cosignedCheckpoint(ledger, query.quorum) : ledger.checkpoint())).note, TEXT)
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/log/consistency',
    summary: 'An RFC 6962 proof that the log at one size extends the log at another',
    public: true,
    query: z.strictObject({
      from: size.describe('The earlier size.'),
      to: size.optional().describe('The later size. By default, the present one.'),
    }),
    response: z.object({
      from: z.int().describe('The earlier size.'),
      to: z.int().describe('The later size.'),
      proof: z.array(z.base64()).describe("The proof's hashes."),
      checkpoint: z.string().optional().describe('The checkpoint of size `to`, where that is the present size.'),
    }),
    async handle({ env, tenant, query }) {
      const ledger = ledgerOf(env, tenant.id)
      const head = await ledger.checkpoint()
      const { from, to } = rangeWithin(head.size, query)
      const proof = await ledger.hashes(consistencyPath(from, to))
      return { from, to, proof, checkpoint: to === head.size ? head.note : undefined }
    },
  }),
  // Before the public route, which would otherwise take its paths.
  defineRoute({
    method: 'GET',
    path: '/log/tile/entries/{index+}',
    summary: 'A C2SP entry bundle: up to 256 records',
    roles: READERS,
    params: z.object({
      index: z.string().describe("The bundle's index, as C2SP tlog-tiles writes it, such as `x001/234`."),
    }),
    produces: TILE,
    handle: async (context) => file(await readTile(context, `tile/entries/${context.params.index}`), TILE),
  }),
  defineRoute({
    method: 'GET',
    path: '/log/tile/{level}/{index+}',
    summary: 'A C2SP tile: up to 256 hashes of the tree',
    public: true,
    params: z.object({
      level: z
        .string()
        .regex(/^\d{1,2}$/, 'must be a number')
        .describe("The tile's level in the tree, from 0."),
      index: z.string().describe('Its index, as C2SP tlog-tiles writes it, such as `x001/234`.'),
    }),
    produces: TILE,
    async handle({ params: { level, index }, ...context }) {
      return file(await readTile(context, `tile/${level}/${index}`), TILE, TILE_CACHING)
    },
  }),
]
