// A witness of C2SP tlog-witness for one log, on Node's own crypto.
import { createHash, createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto'
import { verifyConsistency } from '../../src/core/crypto/merkle.ts'

const bytes = (text: string) => Buffer.from(text, 'base64')

export function cosigner(name: string) {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519')
  const typed = Buffer.concat([Buffer.of(4), bytes(publicKey.export({ format: 'jwk' }).x!)])
  const id = createHash('sha256').update(`${name}\n`).update(typed).digest().subarray(0, 4)
  return {
    key: `${name}+${id.toString('hex')}+${typed.toString('base64')}`,
    /** The signature line for a checkpoint. */
    cosign(note: string, at: number) {
      const time = Buffer.alloc(8)
      time.writeBigUInt64BE(BigInt(Math.floor(at / 1000)))
      const message = `cosignature/v1\ntime ${time.readBigUInt64BE()}\n${note.split('\n\n')[0]}\n`
      return `— ${name} ${Buffer.concat([id, time, sign(null, Buffer.from(message), privateKey)]).toString('base64')}\n`
    },
  }
}

export class TestWitness {
  /** The log's verifier key, once the witness has been given it. */
  logKey: string | undefined
  held = { size: 0, root: Buffer.alloc(0) }
  signers: ReturnType<typeof cosigner>[]
  /** Each request's old size, and the status that it got. */
  readonly requests: [old: number, status: number][] = []

  constructor(name: string) {
    this.signers = [cosigner(name)]
  }

  get key() {
    return this.signers[0]!.key
  }

  answer(request: string, now = Date.now()) {
    const [head = '', text = '', signatures = ''] = request.split('\n\n')
    const [old = '', ...proof] = head.split('\n')
    const [origin, size = '', root = ''] = text.split('\n')
    const from = Number(/^old (\d+)$/.exec(old)![1])
    const tree = { size: Number(size), root: bytes(root) }
    const reply = (status: number, body = '') => {
      this.requests.push([from, status])
      return { status, body }
    }
    const [, name, encoded = ''] = /^([^+]+)\+\w{8}\+(.*)$/.exec(this.logKey ?? '') ?? []
    if (name !== origin) return reply(404)
    const x = bytes(encoded).subarray(1).toString('base64url')
    const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' })
    const holds = (line: string) => verify(null, Buffer.from(`${text}\n`), key, bytes(line.split(' ')[2]!).subarray(4))
    if (!signatures.trimEnd().split('\n').some(holds)) return reply(403)
    if (from > tree.size) return reply(400)
    if (from !== this.held.size) return reply(409, `${this.held.size}\n`)
    if (from === tree.size && !tree.root.equals(this.held.root)) return reply(409)
    if (from > 0 && !verifyConsistency(this.held, proof.map(bytes), tree)) return reply(422)
    this.held = tree
    return reply(200, this.signers.map((signer) => signer.cosign(`${text}\n\n`, now)).join(''))
  }
}
