import { toBase64 } from '../crypto/base64.ts'
import { canonicalize } from '../crypto/jcs.ts'
import type { Sha256 } from '../crypto/merkle.ts'
import {
  type BundleLine,
  type EndLine,
  type HeaderLine,
  type Manifest,
  type RecordLine,
  sealText,
} from '../evidence/bundle.ts'
import type { ReadLine } from '../evidence/bundle-reader.ts'
import type { Checkpoint } from '../evidence/checkpoint.ts'
import { RECORD_VERSION } from '../evidence/record.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { Chains } from './chains.ts'
import { type Counts, emptyCounts } from './counts.ts'
import { Hasher } from './hasher.ts'
import type { Signatures, SignedPlace } from './keys.ts'
import { Publication } from './publication.ts'
import type { Receipts } from './receipts.ts'
import { type Audit, type Report, UNKNOWN_VERSION, type Witnessed } from './report.ts'
import { digest, ENTRIES, LINES, misfit, PLACEMENT, type Shape, shapeFor } from './shape.ts'
import { Tree } from './tree.ts'
import { Verdicts } from './verdicts.ts'
import { Witnesses, type WitnessPolicy } from './witnesses.ts'

/** The checks whose state grows with the records. One set may serve the parts of a log in turn. */
export interface Running {
  counts: Counts
  verdicts: Verdicts
  publication: Publication | null
  chains: Chains
}

export function startRunning(audit: Audit, isWholeLog: boolean, startsMidLog: boolean): Running {
  const counts = emptyCounts()
  const judges = { verdicts: new Verdicts(audit, counts), publication: isWholeLog ? new Publication() : null }
  return { counts, ...judges, chains: new Chains(audit, counts, judges, startsMidLog) }
}

export interface Setting {
  audit: Audit
  signatures: Signatures
  receipts: Receipts
  saved: Checkpoint | undefined
  sha256: Sha256
  witnesses?: WitnessPolicy | undefined
  /** For a part of a log. Its owner has checked the saved checkpoint's signature, and finishes these checks. */
  carried?(header: HeaderLine): Running
}

const BODY_MEMBER = '{"body":'

/** Takes the lines after a bundle's header to each check in turn. */
export class BundleCheck {
  readonly #setting: Setting
  readonly #header: HeaderLine
  readonly #headerLine: number | null
  readonly #checkpoint: Checkpoint
  readonly #manifest: Manifest
  readonly #counts: Counts
  readonly #hasher: Hasher
  readonly #tree: Tree
  readonly #verdicts: Verdicts
  readonly #publication: Publication | null
  readonly #chains: Chains
  /** The time of the latest record under the bundle's checkpoint, and under the saved one. */
  readonly #latest = { covered: 0, saved: 0 }
  readonly #witnesses: Witnesses | undefined
  #witnessed: Witnessed | undefined
  #end: EndLine | undefined

  constructor(setting: Setting, header: HeaderLine, checkpoint: Checkpoint) {
    const { audit, saved, sha256 } = setting
    this.#setting = setting
    this.#header = header
    this.#headerLine = audit.line
    this.#checkpoint = checkpoint
    this.#manifest = { header, documents: [], records: 0, details: 0 }
    this.#hasher = new Hasher(sha256)
    this.#tree = new Tree(audit, header, checkpoint, saved, sha256)
    const running =
      setting.carried?.(header) ??
      startRunning(audit, header.scope === 'full', header.scope === 'range' && header.from > 0)
    this.#counts = running.counts
    this.#verdicts = running.verdicts
    this.#publication = running.publication
    this.#chains = running.chains
    this.#witnesses = setting.witnesses && new Witnesses(audit, setting.witnesses)
  }

  async start(): Promise<void> {
    await this.#witnesses?.read(this.#checkpoint, this.#header.witnessed)
  }

  get about(): Pick<Report, 'tenant' | 'scope' | 'checkpoint' | 'counts' | 'witnessed'> {
    const { size, root } = this.#checkpoint
    const { tenant, scope } = this.#header
    const witnessed = this.#witnessed
    return {
      tenant,
      scope,
      checkpoint: { size, root: toBase64(root) },
      counts: this.#counts,
      ...(witnessed && { witnessed }),
    }
  }

  take({ value, text }: ReadLine): void {
    const { audit } = this.#setting
    const shape = isJsonObject(value) && value.type !== 'header' && !this.#end && shapeFor(LINES, value.type)
    if (!shape) {
      audit.fault('format', 'line_misplaced', 'type', 'No such line can stand here.')
      return
    }
    // No hash or signature would cover a member that the format does not have.
    const field = misfit(value, shape) ?? Object.keys(value).find((name) => !Object.hasOwn(shape, name))
    const line = value as unknown as Exclude<BundleLine, HeaderLine>
    if (field !== undefined) audit.stop('field_malformed', field, 'It is missing, malformed or not part of the format.')
    else if (line.type === 'record') this.#record(line, text)
    else if (line.type === 'end') this.#end = line
    else {
      this.#manifest.documents.push([this.#manifest.records, line.hash])
      this.#verdicts.add(line)
    }
  }

  async finish(): Promise<void> {
    const { audit, signatures, receipts, saved, carried } = this.#setting
    const { tenant, exported_at } = this.#header
    if (this.#end === undefined) {
      audit.stop('bundle_cut', null, 'The bundle has no last line. Its download may have broken off.')
      return
    }
    const inHeader: SignedPlace = { check: 'signatures', line: this.#headerLine, field: 'checkpoint' }
    signatures.requireInService(
      await signatures.ofCheckpoint(tenant, this.#checkpoint, inHeader),
      this.#latest.covered,
      inHeader,
    )
    if (saved && !carried) {
      const place: SignedPlace = { check: 'saved_checkpoint', line: null, field: 'checkpoint' }
      signatures.requireInService(await signatures.ofCheckpoint(tenant, saved, place), this.#latest.saved, place)
    }
    const text = sealText(this.#manifest, this.#end.kid)
    const atEnd: SignedPlace = { check: 'signatures', line: audit.line, field: 'signature' }
    signatures.requireInService(
      await signatures.ofText({ ...this.#end, tenant }, text, atEnd),
      Date.parse(exported_at),
      atEnd,
    )
    audit.ran('format')
    this.#tree.finish()
    this.#witnessed = this.#witnesses?.finish()
    if (carried) return
    this.#chains.finish()
    this.#publication?.finish(audit)
    receipts.finish(this.#header, this.#latest.covered)
  }

  #record(line: RecordLine, text: string): void {
    const { audit, receipts, saved } = this.#setting
    const { body, detail } = line
    if (!this.#fits(body as unknown as JsonObject, PLACEMENT)) return
    // The line is in canonical form and has only known members, so the body's own form is its first part.
    const detailText = detail && canonicalize(detail)
    const bodyEnd = text.lastIndexOf(',"hash":') - (detailText ? `,"detail":${detailText}`.length : 0)
    const hasher = this.#hasher.load(text.slice(BODY_MEMBER.length, bodyEnd))
    if (!hasher.gives(line.hash, body.prev))
      audit.fault('chains', 'record_changed', 'body', 'The record does not fit its hash.')
    this.#tree.add(line, hasher.leaf())
    this.#counts.records++
    this.#manifest.records++
    this.#checkDetail(detailText, body.detail_hash)

    const at = Date.parse(body.at)
    this.#latest.covered = Math.max(this.#latest.covered, at)
    if (line.index < (saved?.size ?? 0)) this.#latest.saved = this.#latest.covered
    receipts.see(line, at)
    this.#witnesses?.see(line.index, at)
    const header = this.#header
    if (body.tenant !== header.tenant || (header.scope === 'session' && body.chain !== header.chain)) {
      audit.fault('chains', 'record_foreign', 'body', "It is another tenant's or session's record.")
    }
    const shape = body.v === 1 || body.v === RECORD_VERSION ? shapeFor(ENTRIES, body.type) : undefined
    if (shape === undefined) audit.stop(UNKNOWN_VERSION, 'body', 'This kind of record needs a newer verifier.')
    else if (this.#fits(body as unknown as JsonObject, shape)) this.#chains.add(body, line.hash, at)
  }

  #checkDetail(text: string | undefined, hash: string): void {
    const { audit } = this.#setting
    if (text === undefined) {
      if (this.#header.details) this.#counts.details.erased++
      return
    }
    audit.ran('details')
    this.#counts.details.checked++
    this.#manifest.details++
    if (digest(hash) && this.#hasher.load(text).gives(hash, null)) return
    audit.fault('details', 'detail_changed', 'detail', "The detail does not fit its record's detail_hash.")
  }

  #fits(body: JsonObject, shape: Shape): boolean {
    const field = misfit(body, shape)
    if (field !== undefined) this.#setting.audit.stop('field_malformed', `body.${field}`, 'It is missing or malformed.')
    return field === undefined
  }
}
