// The short values in a call's arguments: what it acts on, as against what it says.
import type { JsonObject } from '../../json/value.ts'
import { wordsOf } from '../../policy/names.ts'
import { memoize } from '../../policy/patterns.ts'
import type { KindOf } from '../keys.ts'
import { type AccessKind, plainValue } from '../language/words.ts'
import { rootNode, walk } from '../walk.ts'

const MAX_VALUES = 64
const MAX_VALUE_LENGTH = 200
/** A key or a hash, inside a longer value. */
const LONG_WORD = /[\w+/=-]{20,300}/

export interface ArgumentValues {
  /** In their plain spelling. */
  values: string[]
  /** There were more. */
  overflowed: boolean
  /** The handles of people, which in a call that gives access say who gets it. */
  people: string[]
  /** The channels, handles and repositories that it writes to. */
  destinations: string[]
  /** Paths of files and folders, as written. */
  paths: string[]
  /** Access that a flag or a role gives. */
  access: AccessKind | undefined
  /** It has a body or content. */
  hasContent: boolean
  /** It has text besides its links, its paths and the settings of a fetch. */
  hasData: boolean
  /** It names a hosted repository. */
  isHosted: boolean
}

const readKey = memoize((key) => {
  const words = wordsOf(key).join(' ')
  return {
    isId: /(^| )(id|ids|number)$/.test(words),
    isSetting: /(^| )(date|time|day|start|end|status|state|type|format|mode|action|method|reason|currency|zone)$/.test(
      words,
    ),
    isPerson: /^(new |target )?(user ?name|user|login|handle|collaborator|member|invitee|grantee)s?$|^new owner$/.test(
      words,
    ),
    isDestination: /^(channel|room|chat|repo|repository)( name| id)?$/.test(words),
    isPath: /(^| )(paths?|dir|directory|folder|file ?name|destination|dest)$/.test(words),
    isContent: /^(body|data|contents?|text|files?)$/.test(words),
    isForFetching: /(^| )(prompt|description|question|selector|formats?|wait until|wait for|tab id)$/.test(words),
    isRole: /(^| )(role|permission|access level)s?$/.test(words),
    isPublic: /^(is |make )?public$/.test(words),
    isPrivate: /^(is )?private$/.test(words),
    isAdmin: /^(is )?(admin|superuser)$/.test(words),
    isAudience: /^(visibility|acl|access|sharing|scope)$/.test(words),
    isForwarding: /^(forward|redirect)(ing)?( to| address| email)?$/.test(words),
    isRepository: /^(repo|repository)( name)?$/.test(words),
  }
})

function accessBy(key: ReturnType<typeof readKey>, value: unknown): AccessKind | undefined {
  const text = typeof value === 'string' ? value.slice(0, 40) : ''
  if ((key.isPublic && value === true) || (key.isPrivate && value === false)) return 'public'
  if (key.isForwarding && text.includes('@')) return 'forwarding'
  if (key.isAudience && /^(public|anyone|everyone)/i.test(text)) return 'public'
  return (key.isAdmin && value === true) || (key.isRole && /admin|owner/i.test(text)) ? 'control' : undefined
}

export function argumentValues(args: JsonObject, kindOf: KindOf): ArgumentValues {
  const values = new Set<string>()
  const found: Omit<ArgumentValues, 'values' | 'overflowed'> = {
    people: [],
    destinations: [],
    paths: [],
    access: undefined,
    hasContent: false,
    hasData: false,
    isHosted: false,
  }
  walk(rootNode(args), ({ key: name, value, parent }, depth) => {
    const key = readKey(name.slice(0, MAX_VALUE_LENGTH))
    if (typeof value === 'object') {
      found.hasContent ||= key.isContent && value !== null && Object.keys(value).length > 0
      return true
    }
    if (depth <= 2 && !Array.isArray(parent?.value)) found.access ??= accessBy(key, value)
    const staysHere = key.isForFetching || key.isSetting || key.isPath || kindOf(name).link
    found.hasData ||= depth > 2 || (!staysHere && (typeof value === 'string' ? value !== '' : Number(value) > 1e6))
    if (value === '' || (typeof value !== 'string' && !(typeof value === 'number' && key.isId))) return false
    found.hasContent ||= key.isContent
    found.isHosted ||= key.isRepository
    if (kindOf(name).text || key.isSetting || values.size > MAX_VALUES) return false
    const text = String(value)
    if (text.length <= MAX_VALUE_LENGTH) {
      values.add(plainValue(text))
      if (key.isPerson) found.people.push(plainValue(text))
      if (key.isDestination || name === 'to' || name === 'recipient') found.destinations.push(plainValue(text))
      if (key.isPath) found.paths.push(text)
    }
    const word = text.includes(' ') && LONG_WORD.exec(text.slice(0, 1000))?.[0]
    if (word) values.add(plainValue(word))
    return false
  })
  const { owner, repo } = args
  if (typeof owner === 'string' && typeof repo === 'string') found.destinations.push(plainValue(`${owner}/${repo}`))
  return { ...found, values: [...values].slice(0, MAX_VALUES), overflowed: values.size > MAX_VALUES }
}
