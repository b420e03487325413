// What an argument's or a result's member name says about its value.
import { wordsOf } from '../policy/names.ts'
import { memoize } from '../policy/patterns.ts'
import type { Engine } from '../policy/vocabulary.ts'

export interface KeyKind {
  recipient: boolean
  records: boolean
  amount: boolean
  /** An amount that is in minor units whatever the tenant's unit. */
  minor: boolean
  currency: boolean
  /** Words that a person or a model wrote. */
  text: boolean
  link: boolean
  sender: boolean
  /** Anyone or any account: a sender, a recipient, an owner, an id. */
  party: boolean
  /** Where money may go, under a name that is not always a recipient's. */
  account: boolean
  /** An account in a call that carries an amount. In another it may be a folder, say. */
  payable: boolean
  secret: boolean
  /** The file or document that a call reads or changes. */
  place: boolean
}

/** Exact names that replace the built-in ones. */
export interface FieldNames {
  recipients?: string[] | undefined
  records?: string[] | undefined
  amount?: string[] | undefined
}

export type KindOf = (key: string) => KeyKind

const MAX_KEY_LENGTH = 200

/** Each pattern reads a name's lower-case words, joined by spaces. */
const ending = (words: string): RegExp => new RegExp(`(^| )(${words.replace(/\s*\n\s*/g, '')})$`)

const PERSON = 'recipient|attendee|participant|invitee|guest|payee|beneficiary|beneficiarie|receiver|addressee'
const RECIPIENT = ending(`
  (${PERSON})s?( (list|ids?|address|addresses|accounts?|iban|numbers?))?|
  (cc|bcc|e ?mail|phone|mobile)s?( (list|address|addresses|numbers?))?|
  (^to|(send|forward|mail|copy|deliver|pay|transfer|redirect) to)( (list|ids?|address|addresses|addrs?|accounts?|iban|numbers?|users?))?|
  mailto|shared? with|iban|destination (account|address|number)`)
const SENDER = /(^| )(from|sender|source|reply to)( |$)/
const RECORDS = ending('ids|uids|uuids|records|items|rows|documents|docs|files|paths|keys|entries|entities|objects')
const AMOUNT = ending(`
  (amounts?|price)( (in )?(minor|cents)( units)?)?|
  amount (due|to [a-z]+|(in )?(usd|eur|gbp|chf|cad|aud|inr|jpy|cny|brl|mxn|dollars|euros)( cents| minor)?)`)
const NOT_AN_AMOUNT = /^(min|max|minimum|maximum|scroll|zoom)( |$)/
const TEXT = ending(`
  body|text|contents?|message|msg|subject|title|description|comment|notes?|memo|summary|snippet|caption|reason|
  html|markdown|bio|reviews?|query|q|prompt|instructions?|string|str|reference`)
const LINK = ending('(url|uri|href|link|host|hostname|domain|endpoint|webhook|website)s?')
const PARTY = ending(`
  from|address(es)?|(sender|owner|author|organi[sz]er|creator|requester|reporter|assignee|manager|collaborator|
  user|member|contact|customer|account|channel|wallet|id|number)s?`)
const ACCOUNT = ending('wallet( address)?|account (number|no)|(destination|target) (account|wallet)( id)?')
const PAYABLE = ending('destination|^target|^address')
const SECRET = ending('password|passwd|pwd|passphrase|passcode')
const PLACE = /^((file |relative |absolute )?path|file ?(name)?|(file|document|doc|page|note) id)$/

/** Engine 2 also knows these as text, so that a URL in a search pattern, in code or as a venue is not taken for a link. */
const CODE = ending('pattern|regex|command|cmd|code|script|patch|diff|thought|expression|sql|location')

function builtIn(key: string, engine: Engine): KeyKind {
  const words = wordsOf(key).join(' ').replace(/ \d+$/, '')
  const sender = SENDER.test(words)
  const addressed = RECIPIENT.test(words)
  return {
    recipient: addressed && !sender,
    records: RECORDS.test(words),
    amount: AMOUNT.test(words) && !NOT_AN_AMOUNT.test(words),
    minor: / (minor|cents)( |$)/.test(words),
    currency: /(^| )currency( code)?$/.test(words),
    text: TEXT.test(words) || (engine > 1 && CODE.test(words)),
    link: LINK.test(words),
    sender: sender && !words.includes('reply to'),
    party: addressed || PARTY.test(words) || ACCOUNT.test(words) || PAYABLE.test(words),
    account: ACCOUNT.test(words) && !sender,
    payable: PAYABLE.test(words) && !sender,
    secret: SECRET.test(words) && !/(^| )(old|current) /.test(words),
    place: PLACE.test(words),
  }
}

export function keyReader({ recipients, records, amount }: FieldNames = {}, engine: Engine = 1): KindOf {
  const lists = Object.entries({ recipient: recipients, records, amount }).flatMap(([fact, names]) =>
    names ? [[fact, new Set(names.map((name) => name.toLowerCase()))] as const] : [],
  )
  const read = memoize((key): KeyKind => {
    const stated = lists.map(([fact, names]) => [fact, names.has(key.toLowerCase())])
    return { ...builtIn(key, engine), ...Object.fromEntries(stated) }
  })
  return (key) => read(key.length > MAX_KEY_LENGTH ? '' : key)
}
