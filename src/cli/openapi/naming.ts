// Names for an upstream and its tools, and what the catalogue says of each tool.
import { hashText } from '../../core/crypto/hash.ts'
import { expandPolicy } from '../../core/policy/expand.ts'
import { nameReader } from '../../core/policy/names.ts'
import { type Note, type Operation, textOf } from './document.ts'

/** Model APIs take names of 64 characters, which must hold the upstream's too. */
const MAX_FULL_NAME = 64
const MIN_OWN_NAME = 24
const MAX_UPSTREAM_NAME = 16
const HASH_DIGITS = 6

function slug(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .split(/[^A-Za-z0-9-]+/)
    .filter(Boolean)
    .join('_')
    .replace(/^[_-]+/, '')
}

export function upstreamNameFrom(title: string | undefined): string {
  const words = slug(title ?? '')
    .toLowerCase()
    .split('_')
  return words.find((word) => /^(?!the$|swagger$)\w/.test(word))?.slice(0, MAX_UPSTREAM_NAME) ?? 'api'
}

/** A name that is too long or taken ends in a hash of the method and path, so the next import gives it again. */
export function toolName(
  upstream: string,
  operation: Operation,
  isTaken: (name: string) => boolean,
  note: Note,
): string {
  const { method, path, spec } = operation
  const wanted = slug(textOf(spec.operationId) ?? '') || slug(`${method.toLowerCase()} ${path.replaceAll('{', ' by ')}`)
  const room = Math.max(MIN_OWN_NAME, MAX_FULL_NAME - upstream.length - 2)
  if (wanted.length <= room && !isTaken(wanted)) return wanted
  const name = `${wanted.slice(0, room - HASH_DIGITS - 1)}_${hashText(`${method} ${path}`).slice(-HASH_DIGITS)}`
  note(`is named ${name}, because ${wanted} is ${isTaken(wanted) ? 'taken' : 'too long'}`)
  return name
}

const readName = nameReader(expandPolicy().lexicon)

/**
 * The catalogue beats a tool's name, so the method must not loosen what the name says: `POST /send` is a send, and
 * `GET /deleteUser` a delete. Only a safe method is ever a read.
 */
export function catalogueOperation(method: string, tool: string): string {
  if (method === 'DELETE') return 'delete'
  const named = readName(tool).operation
  if (named !== undefined && named !== 'read') return named
  return ['GET', 'HEAD', 'OPTIONS'].includes(method) ? 'read' : 'write'
}
