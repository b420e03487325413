// A log's signed head: a C2SP tlog-checkpoint inside a C2SP signed-note.
import { sha256 } from '@noble/hashes/sha2.js'
import { concatBytes } from '@noble/hashes/utils.js'
import { fromBase64, fromBase64Url, toBase64 } from '../crypto/base64.ts'
import { toHex, utf8 } from '../crypto/bytes.ts'
import type { Signer } from '../crypto/ed25519.ts'
import { HASH_BYTES, type TreeHead } from '../crypto/merkle.ts'

const KEY_ID_BYTES = 4
/** The type byte of a note's key. */
export const ED25519 = 1
const MAX_SIGNATURES = 100
const NOTE = /^(([^\n]+)\n(0|[1-9]\d{0,14})\n([^\n]+)\n(?:[^\n]+\n)*)\n((?:— [^\s+]+ \S+\n)+)$/

export interface NoteSignature {
  name: string
  keyId: Uint8Array
  signature: Uint8Array
}

export interface Checkpoint extends TreeHead {
  origin: string
  /** What the signatures cover. */
  text: string
  signatures: NoteSignature[]
}

/** The origin of a tenant's log, which is also the name of its keys in a note. */
export function logOrigin(tenant: string): string {
  return `egret/${tenant}`
}

export function noteKeyId(name: string, publicKey: string, type: number = ED25519): Uint8Array {
  const named = new Uint8Array([...utf8(`${name}\n`), type, ...fromBase64Url(publicKey)])
  return sha256(named).subarray(0, KEY_ID_BYTES)
}

/** A key as others' note verifiers take it. */
export function verifierKey(name: string, publicKey: string): string {
  return `${name}+${toHex(noteKeyId(name, publicKey))}+${toBase64(Uint8Array.of(ED25519, ...fromBase64Url(publicKey)))}`
}

export function signatureLine({ name, keyId, signature }: NoteSignature): string {
  return `— ${name} ${toBase64(concatBytes(keyId, signature))}\n`
}

/** One signature line for a note's text. */
export async function signNote(signer: Signer, name: string, text: string): Promise<string> {
  return signatureLine({ name, keyId: noteKeyId(name, signer.publicKey), signature: await signer.sign(utf8(text)) })
}

export async function signCheckpoint(signer: Signer, tenant: string, { size, root }: TreeHead): Promise<string> {
  const origin = logOrigin(tenant)
  const text = `${origin}\n${size}\n${toBase64(root)}\n`
  return `${text}\n${await signNote(signer, origin, text)}`
}

/** Null where the text is not a checkpoint. No signature is checked here. */
export function parseCheckpoint(note: string): Checkpoint | null {
  const [, text, origin = '', size, root = '', signed = ''] = NOTE.exec(note) ?? []
  if (text === undefined) return null
  try {
    const signatures = signed
      .trimEnd()
      .split('\n')
      .map((line): NoteSignature => {
        const [, name = '', encoded = ''] = line.split(' ')
        const bytes = fromBase64(encoded)
        return { name, keyId: bytes.subarray(0, KEY_ID_BYTES), signature: bytes.subarray(KEY_ID_BYTES) }
      })
    const checkpoint = { origin, size: Number(size), root: fromBase64(root), text, signatures }
    return checkpoint.root.length === HASH_BYTES && signatures.length <= MAX_SIGNATURES ? checkpoint : null
  } catch {
    return null
  }
}
