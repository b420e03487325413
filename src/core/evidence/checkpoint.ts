// A log's signed head: a C2SP tlog-checkpoint inside a C2SP signed-note.
import { sha256 } from '@noble/hashes/sha2.js'
import { concatBytes } from '@noble/hashes/utils.js'
import { fromBase64, fromBase64Url, toBase64 } from '../crypto/base64.ts'
import { utf8 } from '../crypto/bytes.ts'
import type { Signer } from '../crypto/ed25519.ts'
import { HASH_BYTES, type TreeHead } from '../crypto/merkle.ts'

const KEY_ID_BYTES = 4
const ED25519 = '\x01'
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

export function noteKeyId(name: string, publicKey: string): Uint8Array {
  const named = new Uint8Array([...utf8(`${name}\n${ED25519}`), ...fromBase64Url(publicKey)])
  return sha256(named).subarray(0, KEY_ID_BYTES)
}

export async function signCheckpoint(signer: Signer, tenant: string, { size, root }: TreeHead): Promise<string> {
  const origin = logOrigin(tenant)
  const text = `${origin}\n${size}\n${toBase64(root)}\n`
  const signature = concatBytes(noteKeyId(origin, signer.publicKey), await signer.sign(utf8(text)))
  return `${text}\n— ${origin} ${toBase64(signature)}\n`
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
