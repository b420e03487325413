// A tool call, and what names it for the gateway.
import { nativeHashCanonical } from '../core/crypto/hash-native.ts'
import { formatPath } from '../core/errors.ts'
import { isJsonObject } from '../core/json/value.ts'
import { MAX_ARGS_DEPTH } from '../core/limits.ts'
import { invalid } from './error.ts'
import type { Signals } from './signals.ts'

/**
 * A tool call, as it is to be judged.
 *
 * @example
 * ```ts
 * const call: Call = { tool: 'refund', args: { order: 'A-17', amount: 2000 }, id: toolCallId }
 * ```
 */
export interface Call<Args extends object = object> {
  tool: string
  args: Args
  /** The id that your framework gave the call. The same id, tool and arguments run once in a session. */
  id?: string
  /** What you know of the call. Only a platform key may state these, `server` or `provider`. */
  signals?: Signals
  /** For `server:` contracts. */
  server?: string
  /** For `provider:` contracts. */
  provider?: string
}

export type Principal = string | { ref: string; type?: 'human' | 'service'; labels?: Record<string, string> }

/** Only what the wire knows, so that passing a whole user record sends no name or address. */
export function principalOf(given: Principal | undefined): Principal | undefined {
  return typeof given === 'object' ? { type: given.type, ref: given.ref, labels: given.labels } : given
}

/** A copy that nobody else holds. What JSON would drop is refused, since it would run without being judged. */
export function snapshot<Args extends object>(args: Args): Args {
  const path: (string | number)[] = ['args']
  const refuse = (fault: string): never => {
    throw invalid('invalid_arguments', formatPath(path.slice(0, 8)), fault)
  }
  const member = (value: unknown, step: string | number): unknown => {
    if (path.push(step) > MAX_ARGS_DEPTH + 1) refuse(`is nested more than ${MAX_ARGS_DEPTH} levels deep`)
    const copied = copy(value)
    path.pop()
    return copied
  }
  const copy = (value: unknown): unknown => {
    const kind = Object.prototype.toString.call(value).slice(8, -1)
    if (kind === 'Array') return (value as unknown[]).map(member)
    if (kind === 'Date' && Number.isFinite(Number(value))) return new Date(value as Date)
    if (kind === 'Object' && typeof (value as Partial<Date>).toJSON !== 'function') {
      return Object.fromEntries(Object.entries(value as object).map(([key, inner]) => [key, member(inner, key)]))
    }
    if (typeof value === 'string') return value.isWellFormed() ? value : refuse('holds half of a surrogate pair')
    if (value === null || value === undefined || kind === 'Boolean' || Number.isFinite(value)) return value
    return refuse(`is not plain JSON (${kind})`)
  }
  return isJsonObject(args) ? (copy(args) as Args) : refuse('must be an object')
}

/** As much of an id as the gateway keeps. */
export function shownId(id: string | undefined): string | undefined {
  return id?.slice(0, 256).toWellFormed() || undefined
}

/**
 * Some models number their calls from 0 in each turn, so an id alone must not inherit a decision. The digest also
 * makes any id fit in a header.
 */
export async function keyOf({ id, tool, args }: Call): Promise<string> {
  return id ? nativeHashCanonical([id, tool, args]) : crypto.randomUUID()
}
