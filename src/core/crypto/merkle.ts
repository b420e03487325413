// The tree of RFC 6962 section 2.1. Sizes may pass 2^32, so no bit operators are used on them.
import { sha256 } from '@noble/hashes/sha2.js'

export type Hash = Uint8Array
export type Sha256 = (bytes: Uint8Array) => Hash

export const HASH_BYTES = 32

/** The leaves [start, end). */
export interface Span {
  start: number
  end: number
}

const nodeInput = new Uint8Array(1 + 2 * HASH_BYTES).fill(1)

export function leafHash(entry: Uint8Array): Hash {
  return sha256.create().update(Uint8Array.of(0)).update(entry).digest()
}

function nodeHash(left: Hash, right: Hash, hash: Sha256 = sha256): Hash {
  nodeInput.set(left, 1)
  nodeInput.set(right, 1 + HASH_BYTES)
  return hash(nodeInput)
}

export function sameHash(a: Hash, b: Hash): boolean {
  return a.length === b.length && a.every((byte, at) => byte === b[at])
}

/** The right edge of a growing tree: enough to extend it and to give its root, in logarithmic space. */
export class Frontier {
  size = 0
  readonly #hash: Sha256
  readonly #subtrees: Hash[] = []

  constructor(hash: Sha256 = sha256) {
    this.#hash = hash
  }

  /** Adds a leaf, or a perfect subtree of `width` leaves. `size` must be a multiple of `width`. */
  push(hash: Hash, width = 1): void {
    let merged = hash
    for (let count = this.size / width; count % 2 === 1; count = (count - 1) / 2) {
      merged = nodeHash(this.#subtrees.pop() as Hash, merged, this.#hash)
    }
    this.#subtrees.push(merged)
    this.size += width
  }

  root(): Hash {
    if (this.size === 0) return this.#hash(new Uint8Array())
    return this.#subtrees.reduceRight((right, left) => nodeHash(left, right, this.#hash))
  }
}

export function rootOf(hashes: readonly Hash[]): Hash {
  const frontier = new Frontier()
  for (const hash of hashes) frontier.push(hash)
  return frontier.root()
}

/** The fewest perfect subtrees that cover a span, from the left. */
export function subtreesOf({ start, end }: Span): Span[] {
  const subtrees: Span[] = []
  for (let at = start; at < end; ) {
    let width = 1
    while (at % (2 * width) === 0 && at + 2 * width <= end) width *= 2
    subtrees.push({ start: at, end: at + width })
    at += width
  }
  return subtrees
}

/** Walks from the root towards a leaf until `stop`. Gives the siblings passed, lowest first, and where it stopped. */
function descend(leaf: number, size: number, stop: (node: Span) => boolean): { node: Span; siblings: Span[] } {
  const siblings: Span[] = []
  let node: Span = { start: 0, end: size }
  while (!stop(node)) {
    let width = 1
    while (2 * width < node.end - node.start) width *= 2
    const left = { start: node.start, end: node.start + width }
    const right = { start: left.end, end: node.end }
    siblings.unshift(leaf < left.end ? right : left)
    node = leaf < left.end ? left : right
  }
  return { node, siblings }
}

/** The nodes whose hashes prove leaf `index` in a tree of `size`. Needs index < size. */
export function inclusionPath(index: number, size: number): Span[] {
  return descend(index, size, ({ start, end }) => end - start === 1).siblings
}

/** The nodes whose hashes prove that a tree of `size` extends one of `older`. Needs older <= size. */
export function consistencyPath(older: number, size: number): Span[] {
  if (older === 0) return []
  const { node, siblings } = descend(older - 1, size, ({ end }) => end === older)
  return node.start === 0 ? siblings : [node, ...siblings]
}

export interface TreeHead {
  size: number
  root: Hash
}

const fits = (proof: readonly Hash[], path: readonly Span[]): boolean =>
  proof.length === path.length && proof.every((hash) => hash.length === HASH_BYTES)

export function verifyInclusion(leaf: Hash, index: number, proof: readonly Hash[], tree: TreeHead): boolean {
  if (!Number.isSafeInteger(tree.size) || !Number.isInteger(index) || index < 0 || index >= tree.size) return false
  const path = inclusionPath(index, tree.size)
  if (leaf.length !== HASH_BYTES || !fits(proof, path)) return false
  const climb = (hash: Hash, sibling: Hash, step: number): Hash =>
    (path[step] as Span).start > index ? nodeHash(hash, sibling) : nodeHash(sibling, hash)
  return sameHash(proof.reduce(climb, leaf), tree.root)
}

/** False for an empty older tree, about which a proof says nothing. */
export function verifyConsistency(older: TreeHead, proof: readonly Hash[], tree: TreeHead): boolean {
  if (!Number.isSafeInteger(tree.size) || !Number.isInteger(older.size)) return false
  if (older.size <= 0 || older.size > tree.size) return false
  const path = consistencyPath(older.size, tree.size)
  if (!fits(proof, path) || (path.length > 0 && older.root.length !== HASH_BYTES)) return false
  let before = older.root
  let after = older.root
  for (const [step, { start, end }] of path.entries()) {
    const hash = proof[step] as Hash
    if (end === older.size) before = after = hash
    else if (start >= older.size) after = nodeHash(after, hash)
    else [before, after] = [nodeHash(hash, before), nodeHash(hash, after)]
  }
  return sameHash(before, older.root) && sameHash(after, tree.root)
}
