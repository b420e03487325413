// The checks that every format of signed intent shares. The first to fail is the answer.
import { base64urlnopad } from '@scure/base'
import * as z from 'zod'
import { fromUtf8, utf8 } from '../crypto/bytes.ts'
import { createVerifier, type Verifier } from '../crypto/ed25519.ts'
import { type Digest, hashBytes, hashCanonical } from '../crypto/hash.ts'
import { MINUTE } from '../duration.ts'
import { EgretError } from '../errors.ts'
import { strayMember } from '../json/closed.ts'
import { parseJson } from '../json/parse.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { MAX_INTENT_LIFETIME_MS } from './sign.ts'

export interface IntentFormat<Intent extends Claims = Claims> {
  header: string
  tag: string
  maxBytes: number
  version: string | number
  /** All but `v`, in the order that they are checked. */
  members: z.ZodType<Intent> & { shape: Record<string, z.ZodType> }
}

/** What every format holds. */
interface Claims {
  kid: string
  tool: string
  nonce: string
  iat: number
  exp: number
}

export interface Opened<Intent extends Claims = Claims> {
  intent: Intent
  hash: Digest
  signature: Uint8Array
  format: IntentFormat
}

/** An intent that has passed every check but that of its nonce, which needs storage. */
export interface Vouched {
  hash: Digest
  nonce: string
  /** From then on the intent is refused as expired, so its nonce can be forgotten. */
  keepUntil: number
}

export interface SigningKey {
  kid: string
  publicKey: string
}

const CLOCK_SKEW_MS = MINUTE
const SIGNATURE_BYTES = 64
const MAX_DEPTH = 16
const MAX_CACHED_KEYS = 1000

/** Checking a key's point costs several times what checking a signature does. */
const verifiers = new Map<string, Verifier | null>()

export const nonceSchema: z.ZodString = z.string().regex(/^[0-9a-f]{32}$/)
export const instantSchema: z.ZodNumber = z.number().positive()

export function invalidIntent(param: string, cause: string): EgretError {
  return new EgretError('permission', 'intent_invalid', `The signed intent ${cause}`, { param })
}

/** Reads a header into an intent of the right shape. Nothing in it is to be believed yet. */
export function openIntent<Intent extends Claims>(format: IntentFormat<Intent>, header: string): Opened<Intent> {
  const [bytes, signature, extra] = decodeParts(header)
  if (!bytes || signature?.length !== SIGNATURE_BYTES || extra) {
    throw invalidIntent(format.header, 'must be its bytes and a 64-byte signature, in base64url, joined by a dot.')
  }
  if (bytes.length > format.maxBytes) throw invalidIntent(format.header, `is over ${format.maxBytes} bytes.`)
  const hash = hashBytes(bytes)
  const intent = readObject(bytes)
  if (!intent || hashCanonical(intent) !== hash) {
    throw invalidIntent(format.header, 'must be a JSON object in RFC 8785 form, whose numbers are whole.')
  }
  return { intent: readMembers(format, intent), hash, signature, format }
}

/** Checks the key, the signature, the times and the tool. */
export async function checkSigned(
  { intent, hash, signature, format }: Opened,
  { key, tool, now }: { key: SigningKey | undefined; tool: string; now: number },
): Promise<Vouched> {
  const { kid, iat, exp, nonce } = intent
  if (key?.kid !== kid) throw invalidIntent('kid', 'names a signing key that is not registered with this API key.')
  const verifier = await verifierOf(key.publicKey)
  if (!(await verifier?.(utf8(format.tag + hash), signature))) throw invalidIntent('kid', 'has a bad signature.')
  if (iat > now + CLOCK_SKEW_MS) throw invalidIntent('iat', "is dated in the future. Check the signer's clock.")
  if (now > exp + CLOCK_SKEW_MS) throw invalidIntent('exp', 'has expired. Sign the call again.')
  if (exp <= iat || exp - iat > MAX_INTENT_LIFETIME_MS) {
    throw invalidIntent('exp', `must last 1 to ${MAX_INTENT_LIFETIME_MS} ms.`)
  }
  if (intent.tool !== tool) throw invalidIntent('tool', 'is for another tool.')
  return { hash, nonce, keepUntil: exp + 2 * CLOCK_SKEW_MS }
}

function decodeParts(header: string): Uint8Array[] {
  try {
    return header.split('.', 3).map((part) => base64urlnopad.decode(part))
  } catch {
    return []
  }
}

function readObject(bytes: Uint8Array): JsonObject | undefined {
  try {
    const value = parseJson(fromUtf8(bytes), MAX_DEPTH)
    const isWhole = (member: unknown): boolean => typeof member !== 'number' || Number.isSafeInteger(member)
    return isJsonObject(value) && Object.values(value).every(isWhole) ? value : undefined
  } catch {
    return undefined
  }
}

/** The formats fix which fault is named: a stray or missing member, then an ill-formed one, then the version. */
function readMembers<Intent extends Claims>({ members, version }: IntentFormat<Intent>, intent: JsonObject): Intent {
  const names = Object.keys(members.shape)
  const required = names.filter((name) => !(members.shape[name] instanceof z.ZodOptional))
  const stray = strayMember(intent, ['v', ...required], names)
  if (stray) throw invalidIntent(stray.name, `is not well formed: ${stray.name} ${stray.cause}.`)
  const { data, error } = members.safeParse(intent)
  if (error) {
    const name = String(error.issues[0]?.path[0])
    throw invalidIntent(name, `has an ill-formed ${name}.`)
  }
  if (intent.v !== version) throw invalidIntent('v', `must have the version ${JSON.stringify(version)}.`)
  return data
}

async function verifierOf(publicKey: string): Promise<Verifier | null> {
  const verifier = verifiers.get(publicKey) ?? (await createVerifier(publicKey))
  if (verifiers.size >= MAX_CACHED_KEYS) verifiers.clear()
  verifiers.set(publicKey, verifier)
  return verifier
}
