import { createHash } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import {
  consistencyPath,
  Frontier,
  inclusionPath,
  leafHash,
  rootOf,
  type Span,
  subtreesOf,
  verifyConsistency,
  verifyInclusion,
} from '../../../src/core/crypto/merkle.ts'
import { hasOutside, outsideCases } from '../../support/outside.ts'

const sha = (...parts: Uint8Array[]) => new Uint8Array(createHash('sha256').update(Buffer.concat(parts)).digest())

/** RFC 6962's recursive definition, on Node's SHA-256. */
function treeHash(entries: Uint8Array[]): Uint8Array {
  if (entries.length <= 1) return entries[0] ? sha(Uint8Array.of(0), entries[0]) : sha()
  const split = 2 ** Math.floor(Math.log2(entries.length - 1))
  return sha(Uint8Array.of(1), treeHash(entries.slice(0, split)), treeHash(entries.slice(split)))
}

const entries = Array.from({ length: 21 }, (_, at) => Uint8Array.of(at))
const hashOf = ({ start, end }: Span) => treeHash(entries.slice(start, end))
const head = (size: number) => ({ size, root: hashOf({ start: 0, end: size }) })
const pairs = entries.flatMap((_, last) => Array.from({ length: last + 1 }, (_, index) => [index, last + 1] as const))
const spoiled = (proof: Uint8Array[]) => [
  [...proof, sha()],
  ...proof.flatMap((_, at) => [proof.with(at, sha()), proof.toSpliced(at, 1)]),
]

describe('the Merkle tree', () => {
  it('has the root that the RFC defines, at every size', () => {
    for (let size = 0; size <= entries.length; size++) {
      expect(rootOf(entries.slice(0, size).map(leafHash))).toEqual(head(size).root)
    }
  })

  it('reaches the same root from the subtrees on both sides of any cut', () => {
    for (const [cut, size] of pairs) {
      const frontier = new Frontier()
      for (const subtree of [...subtreesOf({ start: 0, end: cut }), ...subtreesOf({ start: cut, end: size })]) {
        frontier.push(hashOf(subtree), subtree.end - subtree.start)
      }
      expect(frontier.root()).toEqual(head(size).root)
    }
  })

  it('accepts each inclusion proof, and none that is changed', () => {
    for (const [index, size] of pairs) {
      const leaf = leafHash(entries[index]!)
      const proof = inclusionPath(index, size).map(hashOf)
      expect(verifyInclusion(leaf, index, proof, head(size))).toBe(true)
      expect(verifyInclusion(leaf, index + 1, proof, head(size))).toBe(false)
      for (const bad of spoiled(proof)) expect(verifyInclusion(leaf, index, bad, head(size))).toBe(false)
    }
  })

  it('accepts each consistency proof, and none that is changed', () => {
    for (const [index, size] of pairs) {
      const older = head(index + 1)
      const proof = consistencyPath(older.size, size).map(hashOf)
      expect(verifyConsistency(older, proof, head(size))).toBe(true)
      expect(verifyConsistency({ ...older, root: sha() }, proof, head(size))).toBe(false)
      for (const bad of spoiled(proof)) expect(verifyConsistency(older, bad, head(size))).toBe(false)
    }
  })

  it('finds paths past 2^32 leaves', () => {
    expect(inclusionPath(2 ** 40, 2 ** 40 + 2)).toEqual([
      { start: 2 ** 40 + 1, end: 2 ** 40 + 2 },
      { start: 0, end: 2 ** 40 },
    ])
  })
})

describe.skipIf(!hasOutside)('the transparency-dev vectors', () => {
  const bytes = (text: string | null) => new Uint8Array(Buffer.from(text ?? '', 'base64'))
  const hashes = (proof: string[] | null) => (proof ?? []).map(bytes)

  it('agree on inclusion', () => {
    const cases = outsideCases('vectors/merkle/inclusion.json')
    const wrong = cases.filter(
      (c) =>
        verifyInclusion(bytes(c.leafHash), c.leafIdx, hashes(c.proof), { size: c.treeSize, root: bytes(c.root) }) ===
        c.wantErr,
    )
    expect(cases.length).toBeGreaterThan(50)
    expect(wrong).toEqual([])
  })

  it('agree on consistency', () => {
    const cases = outsideCases('vectors/merkle/consistency.json')
    const wrong = cases.filter(
      (c) =>
        verifyConsistency({ size: c.size1, root: bytes(c.root1) }, hashes(c.proof), {
          size: c.size2,
          root: bytes(c.root2),
        }) === c.wantErr,
    )
    expect(cases.length).toBeGreaterThan(50)
    expect(wrong).toEqual([])
  })
})
