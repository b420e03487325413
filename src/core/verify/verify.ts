import { sha256 as portableSha256 } from '@noble/hashes/sha2.js'
import type { Sha256 } from '../crypto/merkle.ts'
import { BUNDLE_VERSION, type HeaderLine } from '../evidence/bundle.ts'
import { type BundleSource, readBundleChunks, UnreadableLine } from '../evidence/bundle-reader.ts'
import { parseCheckpoint } from '../evidence/checkpoint.ts'
import { isJsonObject } from '../json/value.ts'
import { BundleCheck, type Setting } from './bundle.ts'
import {
  type GivenReceipt,
  type KeysInput,
  type ReceiptInput,
  readCheckpoint,
  readKeys,
  readReceipts,
} from './inputs.ts'
import { Signatures } from './keys.ts'
import { Receipts } from './receipts.ts'
import { Audit, type Report, UNKNOWN_VERSION } from './report.ts'
import { count, LINES, misfit, SCOPES, shapeFor } from './shape.ts'
import { readWitnesses, type WitnessOptions } from './witnesses.ts'

/**
 * What the auditor brings: the tenant's keys, and any checkpoint or receipts that were saved earlier.
 *
 * @example
 * ```ts
 * const options: VerifyOptions = { keys, checkpoint: await readFile('checkpoint', 'utf8') }
 * ```
 */
export interface VerifyOptions extends WitnessOptions {
  /** The tenant's `jwks.json`, from a source that you trust more than the bundle. */
  keys: KeysInput
  /** A checkpoint saved earlier, which the log must extend. */
  checkpoint?: string | undefined
  receipts?: readonly ReceiptInput[] | undefined
  /** A faster SHA-256 than the portable one, where the runtime has one that is synchronous. */
  sha256?: Sha256
}

/**
 * Reports on a bundle. Throws an `EgretError` only where the keys, checkpoint or receipts are not such files at all.
 *
 * @example
 * ```ts
 * const keys = JSON.parse(await readFile('jwks.json', 'utf8'))
 * const { ok, faults } = await verifyBundle(createReadStream('bundle.jsonl'), { keys })
 * ```
 */
export async function verifyBundle(source: BundleSource, options: VerifyOptions): Promise<Report> {
  const audit = new Audit()
  const signatures = new Signatures(await readKeys(options.keys), audit)
  const given = (await Promise.all((options.receipts ?? []).map(readReceipts))).flat()
  const setting: Setting = {
    audit,
    signatures,
    receipts: new Receipts(audit, signatures),
    saved: options.checkpoint === undefined ? undefined : readCheckpoint(options.checkpoint),
    sha256: options.sha256 ?? portableSha256,
    witnesses: readWitnesses(options),
  }
  return checkBundle(source, setting, given)
}

export async function checkBundle(source: BundleSource, setting: Setting, given: GivenReceipt[] = []): Promise<Report> {
  const { audit } = setting
  let check: BundleCheck | undefined
  try {
    reading: for await (const lines of readBundleChunks(source)) {
      for (const line of lines) {
        audit.line = line.line
        if (check) check.take(line)
        else {
          check = begin(setting, line.value)
          await check?.start()
          if (check) for (const receipt of given) await setting.receipts.add(receipt, check.about.tenant as string)
        }
        if (audit.isStopped) break reading
      }
    }
  } catch (error) {
    if (!(error instanceof UnreadableLine)) throw error
    audit.line = error.line
    audit.stop(error.code, null, error.reason)
  }
  if (!audit.isStopped) await (check ? check.finish() : audit.stop('header_missing', null, 'The file is empty.'))
  return audit.report(check?.about ?? {})
}

function begin(setting: Setting, value: unknown): BundleCheck | undefined {
  const { audit } = setting
  if (!isJsonObject(value) || value.type !== 'header' || !count(value.v)) {
    audit.stop('header_missing', 'type', "It is not a bundle's header. A bundle is JSON objects, one after another.")
  } else if (value.v !== BUNDLE_VERSION) {
    audit.stop(UNKNOWN_VERSION, 'v', `Bundles of format ${value.v} need a newer verifier.`)
  } else {
    const scope = shapeFor(SCOPES, value.scope)
    const field = scope ? misfit(value, { ...LINES.header, ...scope }) : 'scope'
    const checkpoint = field ? null : parseCheckpoint(value.checkpoint as string)
    if (checkpoint) return new BundleCheck(setting, value as unknown as HeaderLine, checkpoint)
    audit.stop('field_malformed', field ?? 'checkpoint', 'It is missing or malformed.')
  }
  return undefined
}

/**
 * Checks only that the gateway signed a receipt. Whether its log holds the record takes a bundle.
 *
 * @example
 * ```ts
 * const { ok } = await verifyReceipt(action.receipt, { keys })
 * ```
 */
export async function verifyReceipt(input: ReceiptInput, options: Pick<VerifyOptions, 'keys'>): Promise<Report> {
  const audit = new Audit()
  const receipts = new Receipts(audit, new Signatures(await readKeys(options.keys), audit))
  const given = await readReceipts(input)
  for (const one of given) await receipts.add(one, one.receipt.tenant)
  return audit.report({ tenant: given[0]?.receipt.tenant as string })
}
