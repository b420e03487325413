// What a request's body takes of the isolate's memory, and of its tenant's places, until the request ends.
import { EgretError } from '../core/errors.ts'
import { jsonWeight, MAX_JSON_WEIGHT } from '../core/json/weight.ts'
import { MemoryShare } from '../platform/memory.ts'

/** Above what ordinary arguments weigh at their limit. A lighter body is bounded by its tenant's places alone. */
const HEAVY_BYTES = 4 * 1024 * 1024
/** Ordinary JSON weighs about twice its length, and places are counted by length. */
const WEIGHT_PER_BYTE = 2

const shares = new WeakMap<Request, MemoryShare>()
const counters = new WeakMap<Request, (bytes: number) => void>()

export function shareOf(request: Request): MemoryShare {
  const share = shares.get(request) ?? new MemoryShare()
  shares.set(request, share)
  return share
}

/** `count` learns the size of the body once it is read, which a chunked one does not declare. It may refuse. */
export function onBodyWeighed(request: Request, count: (bytes: number) => void): void {
  counters.set(request, count)
}

/** Comes between reading a body and parsing it. Refuses one that is too heavy, and waits for room for a heavy one. */
export async function holdBody(request: Request, text: string): Promise<number> {
  const weight = jsonWeight(text)
  if (weight > MAX_JSON_WEIGHT) {
    const message = `The request body holds too many values: parsed, it would take over ${MAX_JSON_WEIGHT} bytes.`
    throw new EgretError('too_large', 'body_too_large', message)
  }
  if (weight > HEAVY_BYTES) await shareOf(request).resize(weight)
  else releaseBody(request)
  return weight
}

/** `holdBody`, for a request that its tenant's limit may refuse. */
export async function holdAndCountBody(request: Request, text: string): Promise<void> {
  const weight = await holdBody(request, text)
  counters.get(request)?.(Math.max(text.length, weight / WEIGHT_PER_BYTE))
}

export function releaseBody(request: Request): void {
  shares.get(request)?.release()
}
