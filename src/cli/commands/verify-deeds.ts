import { createReadStream } from 'node:fs'
import { extname } from 'node:path'
import { type Command, InvalidArgumentError } from 'commander'
import type { ChainHead, ChainOptions, ChainReport, DeedKeys } from '../../deedglass/index.ts'
import { CommandFailure, EXIT_FAILED, EXIT_MISUSE } from '../failure.ts'

interface VerifyDeedsOptions extends ChainOptions {
  keys: string
  json?: true
}

/** More than a deed or a key set may be, so a file that is longer still fails as too long. */
const MAX_WHOLE_FILE_BYTES = 2 * 1024 * 1024

function parseHead(text: string): ChainHead {
  const [, seq, body_hash] = /^([1-9]\d{0,14}):(sha256:[0-9a-f]{64})$/.exec(text) ?? []
  if (body_hash === undefined) throw new InvalidArgumentError('A head is a seq, a colon and a body_hash.')
  return { seq: Number(seq), body_hash }
}

async function* chunksOf(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path)
  } catch (error) {
    throw new CommandFailure(`Cannot read ${path}: ${(error as NodeJS.ErrnoException).code}.`, EXIT_MISUSE)
  }
}

/** Reads the file's start, and gives all of its chunks as well, since a pipe can be read only once. */
async function peek(path: string): Promise<{ start: Buffer; chunks: AsyncIterable<Uint8Array> }> {
  const source = chunksOf(path)
  const read: Uint8Array[] = []
  for (let size = 0; size <= MAX_WHOLE_FILE_BYTES; ) {
    const { done, value } = await source.next()
    if (done) break
    read.push(value)
    size += value.length
  }
  async function* chunks(): AsyncGenerator<Uint8Array> {
    yield* read
    yield* source
  }
  return { start: Buffer.concat(read), chunks: chunks() }
}

/** One deed may be spread over lines, but only in a chain does a line after the first open an object. */
function isChain(path: string, start: Buffer): boolean {
  return /^\.(jsonl|ndjson)$/i.test(extname(path)) || /\}\s*\n\s*\{/.test(start.toString('latin1'))
}

async function check(path: string, options: VerifyDeedsOptions): Promise<{ report: ChainReport; chained: boolean }> {
  const { deedLines, parseDeedKeys, verifyDeed, verifyDeeds } = await import('../../deedglass/index.ts')
  const { failureOf } = await import('../../deedglass/failure.ts')
  const keysFile = await peek(options.keys)
  const { start, chunks } = await peek(path)
  let keys: DeedKeys
  try {
    keys = await parseDeedKeys(keysFile.start)
  } catch (error) {
    const failure = failureOf(error, null)
    return { report: { ...failure, message: `In ${options.keys}: ${failure.message}`, count: 0 }, chained: false }
  }
  if (options.after || isChain(path, start)) {
    return { report: await verifyDeeds(deedLines(chunks), keys, options), chained: true }
  }
  const single = await verifyDeed(start, keys, options)
  if (!single.valid) return { report: { ...single, count: 0 }, chained: false }
  const { body, body_hash } = single.deed
  return { report: { valid: true, count: 1, org: body.org, head: { seq: body.seq, body_hash } }, chained: false }
}

function describe(report: ChainReport, chained: boolean): string {
  if (!report.valid) {
    const { undecided, code, seq, count, message } = report
    const place = seq !== null ? ` at seq ${seq}` : count > 0 ? ` after ${count} valid deeds` : ''
    // A message can quote a member's name, which must not steer the terminal.
    return `${undecided ? 'Undecided' : 'Invalid'}: ${code}${place}. ${message.replace(/\p{C}/gu, '?')}`
  }
  const { count, org, head } = report
  if (!chained) return `Valid: deed ${head.seq} of ${org}. Its place in the chain was not checked.`
  return `Valid: an unbroken chain of ${count} in ${org}, whose head is ${head.seq}:${head.body_hash}`
}

async function verifyDeedsCommand(path: string, options: VerifyDeedsOptions): Promise<void> {
  const { report, chained } = await check(path, options)
  console.log(options.json ? JSON.stringify(report) : describe(report, chained))
  if (!report.valid) process.exitCode = report.undecided ? EXIT_MISUSE : EXIT_FAILED
}

export function registerVerifyDeeds(program: Command): void {
  program
    .command('verify-deeds')
    .description("Check a deed, or a chain of deeds, in Deedglass's format")
    .argument('<file>', 'one deed as JSON, or a chain as JSON Lines')
    .requiredOption('--keys <file>', "the issuer's keys.json")
    .option('--after <seq:body_hash>', 'a head that you trust, for a chain that starts after it', parseHead)
    .option('--strict', 'also refuse a deed that is not in RFC 8785 form')
    .option('--json', 'print the report as JSON')
    .addHelpText('after', '\nExits 0 when valid, 1 when not, and 2 when undecided or misused.')
    .action(verifyDeedsCommand)
}
