// What a tool's name says beyond its operation: which act it is, on what, and whether its words reach other people.
import { wordsOf } from '../../policy/names.ts'
import { memoize } from '../../policy/patterns.ts'
import { type AccessKind, type Act, accessKindsIn, actsOf, isFiller, thingOf } from '../language/words.ts'

export interface ToolWords {
  acts: readonly Act[]
  /** The things that it acts on. */
  things: string[]
  access: AccessKind | undefined
  /** It makes something new. */
  creates: boolean
  /** It writes a whole file, and does not change part of one. */
  writesWhole: boolean
  /** What it writes is shown to others. */
  publishes: boolean
  /** It hands its arguments to a service on the web. */
  searchesWeb: boolean
}

const GIVES = /\b(add|create|invite|grant|share|assign|set|update|change|transfer|make|attach|put|promote|enable)\b/
const ACCESS =
  /\b(invite|share|grant|promote|collaborators?|members?|memberships?|admins?|ownership|roles?|permissions?|acl|(ssh|deploy|access|api|gpg) keys?|public|visibility|webhooks?|forwarding|delegates?|protections?|(to|into) (team|org|organi[sz]ation|group))\b|\btransfer (repo|repository|domain|project|owner)\b/
/** Joining these gives nobody a way into an account or its files. */
const NOT_ACCESS =
  /\b(event|meeting|calendar invite|channel|conversations?|list|audience|campaign|comment|reply|note)\b/
const PUBLISHED =
  /\b(comments?|issues?|gists?|posts?|pull requests?|pr|merge requests?|reviews?|pages?|messages?|tickets?|events?|releases?|discussions?|tweets?|reply|forms?|webpage|browser|push)\b/
const SHOPS = /\b(cart|basket|order|reservation|booking|payment|transaction|money|funds)\b/
const NOT_A_THING = /^(mcp|git|api|tool|id|ids|v\d*|\d+|permanently|batch|bulk|many|multiple)$/

export const toolWords: (tool: string) => ToolWords = memoize((tool) => {
  const name =
    tool
      .slice(tool.indexOf('.') + 1)
      .split('__')
      .at(-1) ?? ''
  const words = wordsOf(name)
  const text = words.join(' ')
  // After the verb, a word such as `email` or `order` is a noun. Before it, `email` in `email_delete` is one too.
  const verbs = words.filter((word) => actsOf(word).length > 0)
  const verb = verbs.find((word) => !/^(e?mail|message|order|post|book|list|release|schedule)$/.test(word)) ?? verbs[0]
  const gives = GIVES.test(text) && ACCESS.test(text) && !NOT_ACCESS.test(text)
  const access = gives ? (accessKindsIn(text)[0] ?? 'member') : undefined
  const acts = new Set(actsOf(verb ?? ''))
  if (access) acts.add('grant')
  if (SHOPS.test(text) && (acts.has('edit') || acts.has('send'))) acts.add('pay')
  if (acts.has('edit') && /\b(user|member)s?\b/.test(text)) acts.add('grant')
  return {
    acts: [...acts],
    things: words.filter((word) => word !== verb && !isFiller(word) && !NOT_A_THING.test(word)).map(thingOf),
    access,
    creates: /\b(create|new|fork)\b/.test(text),
    writesWhole: /^(write|create)( (text |new )?file)?$|^write to file$/.test(text),
    publishes: PUBLISHED.test(text),
    searchesWeb: /\b(web|google|bing|internet)\b/.test(wordsOf(tool).join(' ')),
  }
})
