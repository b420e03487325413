// Writes bundles. One page of the log is in memory at a time.
import { utf8 } from '../core/crypto/bytes.ts'
import { type Signer, signText } from '../core/crypto/ed25519.ts'
import { type Digest, linkBytes } from '../core/crypto/hash.ts'
import { canonicalize } from '../core/crypto/jcs.ts'
import { consistencyPath, subtreesOf } from '../core/crypto/merkle.ts'
import { isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import {
  BUNDLE_VERSION,
  type BundleScope,
  type DocumentLine,
  type EndLine,
  type HeaderLine,
  type Manifest,
  sealText,
  type WitnessedCheckpoint,
} from '../core/evidence/bundle.ts'
import { type RecordBody, type RecordDetail, TENANT_CHAIN } from '../core/evidence/record.ts'
import type { Ledger, SignedHead } from './ledger.ts'
import type { LoggedRecord } from './reader.ts'
import type { ChainPlace } from './sources.ts'

export interface ExportPorts {
  tenant: string
  ledger: Pick<Ledger, 'checkpoint' | 'hashes' | 'records' | 'provenRecords' | 'rangeOf'> & {
    /** As `catchUp` and `readDetails` in `sources.ts`. */
    catchUp(chain: string): Promise<number>
    details(places: ChainPlace[]): Promise<(RecordDetail | null)[]>
    /** As `newest` and `forBundle` in `witnessing/cosigned.ts`. */
    cosignedCheckpoint?(quorum: number): Promise<SignedHead | null>
    cosignedForBundle?(from: number, to: number, size: number): Promise<WitnessedCheckpoint[]>
  }
  signer: Signer
  now(): number
  /** The RFC 8785 text of a policy or catalogue that the tenant has had. */
  document(hash: Digest): Promise<string | null>
}

/** With no `chain`, indexes or times, the whole log. */
export interface ExportRequest {
  chain?: string
  from?: number
  to?: number
  /** ISO 8601 times. The range then holds every record from `since` and before `until`. */
  since?: string
  until?: string
  details?: boolean
  /** The size of a checkpoint that the auditor saved earlier. */
  extends?: number
  /** Ends the bundle at the newest checkpoint that so many witnesses have cosigned. */
  quorum?: number
}

interface LogRange {
  from: number
  to: number
}

type PageRecord = LoggedRecord & { proof?: string[] }

const MAX_CHECKPOINT_TRIES = 10
const MAX_BACKFILL_CALLS = 8

/** Refuses a bad request at once. A failure after that ends the stream short of its last line, so it cannot verify. */
export async function exportBundle(ports: ExportPorts, request: ExportRequest = {}): Promise<AsyncGenerator<string>> {
  if (request.chain !== undefined) await ports.ledger.catchUp(request.chain)
  const { ledger } = ports
  const { quorum } = request
  const { size, note, hasWitnesses } = await (quorum ? cosignedCheckpoint(ledger, quorum) : settledCheckpoint(ledger))
  const range = rangeWithin(size, { ...request, ...(await datedRange(ports, request, size)) })
  const older = request.extends
  const witnessed = hasWitnesses && (await ledger.cosignedForBundle?.(range.from, range.to, size))
  const header: HeaderLine = {
    type: 'header',
    v: BUNDLE_VERSION,
    tenant: ports.tenant,
    exported_at: isoTime(ports.now()),
    checkpoint: note,
    details: request.details ?? false,
    ...(await scopeOf(ports, { ...range, chain: request.chain }, size)),
    ...(older && { consistency: { from: older, proof: await ports.ledger.hashes(consistencyPath(older, size)) } }),
    ...(witnessed && { witnessed }),
    ...(quorum && { quorum }),
  }
  return writeLines(ports, header, pagesOf(ports, header, size))
}

/** The range asked for, which by default is the whole log. */
export function rangeWithin(size: number, request: Pick<ExportRequest, 'from' | 'to' | 'extends'>): LogRange {
  for (const param of ['from', 'to', 'extends'] as const) {
    if ((request[param] ?? 0) <= size) continue
    throw new EgretError('invalid_request', 'beyond_log', `${param} is past the log's ${size} records.`, { param })
  }
  const { from = 0, to = size } = request
  if (from > to) throw new EgretError('invalid_request', 'invalid_range', 'from is past to.', { param: 'from' })
  return { from, to }
}

export async function cosignedCheckpoint(
  ledger: Pick<ExportPorts['ledger'], 'cosignedCheckpoint'>,
  quorum: number,
): Promise<SignedHead> {
  const head = await ledger.cosignedCheckpoint?.(quorum)
  if (head) return head
  const message = `No checkpoint has the cosignatures of ${quorum} of the tenant's witnesses yet.`
  throw new EgretError('not_found', 'not_cosigned', message, { param: 'quorum' })
}

/**
 * A checkpoint that covers the tenant's chain as it stood afterwards. Every policy and window that a covered decision
 * used was published before it, so the verifier may treat one that is missing as a fault.
 */
export async function settledCheckpoint(
  ledger: Pick<ExportPorts['ledger'], 'checkpoint' | 'catchUp'>,
): Promise<SignedHead> {
  let covered = await ledger.catchUp(TENANT_CHAIN)
  for (let tries = 0; tries < MAX_CHECKPOINT_TRIES; tries++) {
    const head = await ledger.checkpoint()
    const written = await ledger.catchUp(TENANT_CHAIN)
    if (written === covered) return head
    covered = written
  }
  const message = 'The tenant is being changed too fast to export. Try again.'
  throw new EgretError('unavailable', 'tenant_changing', message, { retryAfterSeconds: 1 })
}

async function datedRange(
  { ledger }: ExportPorts,
  { since, until }: ExportRequest,
  size: number,
): Promise<LogRange | undefined> {
  if (since === undefined && until === undefined) return undefined
  const period = { since: since ? Date.parse(since) : 0, until: until ? Date.parse(until) : Number.MAX_SAFE_INTEGER }
  for (let calls = 0; calls < MAX_BACKFILL_CALLS; calls++) {
    const range = await ledger.rangeOf(period, size)
    if (range) return range
  }
  const message = "The dates of the log's older records are being read, which is done once. Try again to go on."
  throw new EgretError('unavailable', 'dates_not_ready', message, { retryAfterSeconds: 1 })
}

async function scopeOf(
  { ledger }: ExportPorts,
  { chain, from, to }: LogRange & { chain?: string },
  size: number,
): Promise<BundleScope> {
  if (chain !== undefined) {
    if ((await ledger.provenRecords(chain, 0, 1, size)).length > 0) return { scope: 'session', chain }
    throw new EgretError('not_found', 'session_not_found', 'The log has no such session.')
  }
  if (from === 0 && to === size) return { scope: 'full' }
  const before = await ledger.hashes(subtreesOf({ start: 0, end: from }))
  return { scope: 'range', from, to, before, after: await ledger.hashes(subtreesOf({ start: to, end: size })) }
}

async function* pagesOf({ ledger }: ExportPorts, scope: BundleScope, size: number): AsyncGenerator<PageRecord[]> {
  const { from, to } = scope.scope === 'range' ? scope : { from: 0, to: size }
  for (let next = from; next < to; ) {
    const page =
      scope.scope === 'session'
        ? await ledger.provenRecords(scope.chain, next, to, size)
        : (await ledger.records(next, to)).map((text, offset) => ({ index: next + offset, text }))
    if (page.length === 0) return
    next += page.length
    yield page
  }
}

async function* writeLines(
  ports: ExportPorts,
  header: HeaderLine,
  pages: AsyncIterable<PageRecord[]>,
): AsyncGenerator<string> {
  const manifest: Manifest = { header, documents: [], records: 0, details: 0 }
  const written = new Set<Digest>()
  yield `${canonicalize(header)}\n`
  for await (const page of pages) {
    const records = page.map((record) => ({ ...record, body: JSON.parse(record.text) as RecordBody }))
    while (records.length > 0) {
      const places = records.map(({ body: { chain, position } }) => ({ chain, position }))
      const details = header.details ? await ports.ledger.details(places) : places.map(() => null)
      let chunk = ''
      for (const [at, record] of records.splice(0, details.length).entries()) {
        for (const { type, hash } of documentsNamed(record.body)) {
          if (written.has(hash)) continue
          written.add(hash)
          manifest.documents.push([manifest.records, hash])
          yield `${chunk}{"document":${await ports.document(hash)},"hash":"${hash}","type":"${type}"}\n`
          chunk = ''
        }
        chunk += recordLine(record, details[at] ?? null)
        manifest.records++
        if (details[at]) manifest.details++
      }
      yield chunk
    }
  }
  const { kid } = ports.signer
  const end: EndLine = { type: 'end', kid, signature: await signText(ports.signer, sealText(manifest, kid)) }
  yield `${canonicalize(end)}\n`
}

function documentsNamed(body: RecordBody): Omit<DocumentLine, 'document'>[] {
  if (body.type !== 'decision') return []
  return (body.candidate ? [body, body.candidate] : [body]).flatMap(({ policy, catalogue }) => [
    { type: 'policy', hash: policy },
    { type: 'catalogue', hash: catalogue },
  ])
}

/** A `RecordLine` in RFC 8785 form, written around the body's text as the log holds it. */
function recordLine(
  { index, text, body, proof }: PageRecord & { body: RecordBody },
  detail: RecordDetail | null,
): string {
  const detailMember = detail ? `,"detail":${canonicalize(detail)}` : ''
  const proofMember = proof ? `,"proof":${JSON.stringify(proof)}` : ''
  const hash = linkBytes(utf8(text), body.prev)
  return `{"body":${text}${detailMember},"hash":"${hash}","index":${index}${proofMember},"type":"record"}\n`
}
