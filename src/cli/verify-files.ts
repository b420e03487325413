// Gives the verifier files from disk, and Node's SHA-256.
import { hash } from 'node:crypto'
import { createReadStream, openAsBlob } from 'node:fs'
import { stat } from 'node:fs/promises'
import { text } from 'node:stream/consumers'
import { setFlagsFromString } from 'node:v8'
import { type ArchivePart, archivePart } from '../core/evidence/archive.ts'
import { PROOF_FILE_TAG } from '../core/evidence/proof-file.ts'
import { EgretError, type Report, verifyBundle, verifyProof, verifyReceipt } from '../core/verify/index.ts'
import type { WitnessOptions } from '../core/verify/witnesses.ts'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'

export interface WitnessFlags {
  witness?: string[]
  witnesses?: string
  quorum?: number
}

export interface VerifyFiles extends WitnessFlags {
  keys: string
  checkpoint?: string
  receipt?: string[]
}

const MIB = 1024 * 1024
const MAX_SIDE_FILE_BYTES = 64 * MIB
const MAX_PROOF_FILE_BYTES = 64 * 1024
const LARGE_FILE_BYTES = 16 * MIB

/** By way of a string, because Node gives a digest buffer its own allocation, which costs more than the hash. */
export const sha256 = (bytes: Uint8Array): Uint8Array => Buffer.from(hash('sha256', bytes, 'binary'), 'binary')
const misuse = (message: string): CommandFailure => new CommandFailure(message, EXIT_MISUSE)

export async function verifyFiles(bundle: string | undefined, files: VerifyFiles): Promise<Report> {
  try {
    const keys = await readPart(files.keys, 'keys')
    const checkpoint = files.checkpoint === undefined ? undefined : await readPart(files.checkpoint, 'checkpoint')
    const receipts = await Promise.all((files.receipt ?? []).map(readSideFile))
    const witnessing = await witnessOptions(files)
    if (bundle === undefined) {
      if (
        receipts.length === 0 ||
        checkpoint !== undefined ||
        witnessing.witnesses?.length ||
        files.quorum !== undefined
      )
        throw misuse('Name the bundle to verify.')
      return await verifyReceipt(receipts.join('\n'), { keys })
    }
    const proof = bundle === '-' ? null : await readIfProof(bundle)
    if (proof === null)
      return await verifyBundle(bytesOf(bundle), { keys, checkpoint, receipts, sha256, ...witnessing })
    if (receipts.length > 0 || checkpoint !== undefined) throw misuse('--checkpoint and --receipt need a bundle.')
    return await verifyProof(proof, { keys, ...witnessing })
  } catch (error) {
    throw asMisuse(error)
  }
}

/** What a wrong file or flag causes, as the command's own failure. */
export function asMisuse(error: unknown): unknown {
  if (error instanceof EgretError) return misuse(`--${error.extras.param}: ${error.message}`)
  return error instanceof Error && 'syscall' in error ? misuse(`A file cannot be read: ${error.message}`) : error
}

export async function witnessOptions({ witness = [], witnesses, quorum }: WitnessFlags): Promise<WitnessOptions> {
  return { witnesses: witnesses === undefined ? witness : [...witness, await readSideFile(witnesses)], quorum }
}

async function sizeOf(path: string): Promise<number> {
  const file = await stat(path)
  if (file.isDirectory()) throw misuse(`${path} is a folder, not a file.`)
  return file.size
}

export async function readSideFile(path: string): Promise<string> {
  if ((await sizeOf(path)) > MAX_SIDE_FILE_BYTES) throw misuse(`${path} is over ${MAX_SIDE_FILE_BYTES / MIB} MiB.`)
  return text(createReadStream(path))
}

async function archived(path: string, part: ArchivePart): Promise<Blob | undefined> {
  return (await stat(path)).isFile() ? archivePart(await openAsBlob(path), part) : undefined
}

/** A file of its own, or that part of the console's ZIP. */
async function readPart(path: string, part: ArchivePart): Promise<string> {
  const found = await archived(path, part)
  return found && found.size <= MAX_SIDE_FILE_BYTES ? found.text() : readSideFile(path)
}

/** A pipe can be read only once, so it is always taken for a bundle. */
async function readIfProof(path: string): Promise<string | null> {
  if ((await sizeOf(path)) > MAX_PROOF_FILE_BYTES || !(await stat(path)).isFile()) return null
  const content = await readSideFile(path)
  return content.trimStart().startsWith(PROOF_FILE_TAG) ? content : null
}

async function* bytesOf(path: string): AsyncGenerator<Uint8Array> {
  const size = path === '-' ? 0 : await sizeOf(path)
  // Left alone, V8 grows the space for short-lived objects past 100 MiB, which is more than verifying needs in all.
  if (size >= LARGE_FILE_BYTES || path === '-') setFlagsFromString('--semi-space-growth-factor=1')
  const { isTTY } = process.stderr
  // A terminal's line is redrawn; a log gets a line for each tenth.
  const step = isTTY ? 1 : 10
  let read = 0
  let shown = 0
  try {
    const source = path === '-' ? process.stdin : ((await archived(path, 'bundle'))?.stream() ?? createReadStream(path))
    for await (const chunk of source) {
      yield chunk
      read += chunk.length
      if (size < LARGE_FILE_BYTES || (100 * read) / size < shown + step) continue
      shown += step
      process.stderr.write(`Verifying: ${shown}% of ${Math.round(size / MIB)} MiB${isTTY ? '\r' : '\n'}`)
    }
  } finally {
    if (isTTY && shown > 0) process.stderr.write('\x1b[K')
  }
}
