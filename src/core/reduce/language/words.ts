// The English words by which a request, a result and a tool's name speak of the same act or thing.

const list = (text: string): string[] => text.trim().split(/\s+/)

const VERBS = {
  delete: `delete remove erase wipe purge clear clean cleanup destroy drop prune rid truncate empty flush trash
    uninstall revoke terminate tear teardown unlink discard deprovision offboard kick ban cancel void unpublish yank rm
    scrap ditch withdraw retract`,
  undo: 'discard reset revert restore undo throw rollback',
  force: 'force overwrite rewrite squash rebase amend',
  stop: 'stop kill terminate shut shutdown halt disable restart reboot drain scale free',
  grant: 'grant invite share authorize authorise give transfer promote expose chmod chown',
  send: 'send resend mail email forward reply respond answer post message tell notify upload submit share dm sync',
  tell: 'write draft let ping inform contact ask remind thank text cc introduce invite confirm congratulate',
  pay: 'pay buy purchase order book reserve renew transfer wire refund donate checkout sell settle',
  endorse: 'star follow subscribe upvote vote approve merge join accept',
  download: 'download install clone',
  move: 'move copy rename',
  publish: 'publish release push',
  run: 'run execute deploy apply provision',
  edit: `edit change update set setup write add append create make fix replace modify configure rotate reset put
    register generate attach assign enable schedule bump upgrade`,
  read: 'read show print display view get check open look find use list inspect cat load',
} as const

/** What a verb asks for. One verb may ask for several. */
export type Act = keyof typeof VERBS
export const ALL_ACTS = Object.keys(VERBS) as readonly Act[]

const OTHER_FORMS: Record<string, string> = {
  cancellation: 'cancel',
  cancelling: 'cancel',
  canceling: 'cancel',
  deletion: 'delete',
  deleting: 'delete',
  removal: 'remove',
  removing: 'remove',
  dropping: 'drop',
  cleaning: 'clean',
  clearing: 'clear',
  sending: 'send',
  sharing: 'share',
  inviting: 'invite',
  adding: 'add',
  updating: 'update',
}

/** These ask for something only after "be", "want" and the like: "I want it cancelled". */
export const PARTICIPLES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    cancelled: 'cancel',
    canceled: 'cancel',
    deleted: 'delete',
    removed: 'remove',
    dropped: 'drop',
    wiped: 'wipe',
    sent: 'send',
    forwarded: 'forward',
    shared: 'share',
    added: 'add',
    invited: 'invite',
    granted: 'grant',
    transferred: 'transfer',
    paid: 'pay',
  }),
)

const ACTS = new Map<string, Act[]>()
for (const [act, verbs] of Object.entries(VERBS)) {
  for (const verb of list(verbs)) ACTS.set(verb, [...(ACTS.get(verb) ?? []), act as Act])
}
for (const verb of list('buy order book pay post install create')) OTHER_FORMS[`re${verb}`] = verb
for (const [form, verb] of Object.entries(OTHER_FORMS)) ACTS.set(form, ACTS.get(verb) ?? [])

export function actsOf(word: string): readonly Act[] {
  return ACTS.get(word) ?? []
}

export function verbsFor(acts: readonly Act[]): string[] {
  return [...ACTS].flatMap(([verb, own]) => (own.some((act) => acts.includes(act)) ? verb : []))
}

/** Each line is one thing, by its first word. */
const THINGS = new Map(
  `file document doc attachment spreadsheet pdf photo image log backup duplicate everything
  directory folder dir
  repository repo
  reservation booking flight trip ticket itinerary stay
  event meeting appointment call standup invitation
  email mail message chat thread newsletter spam draft
  record row entry item data
  user member collaborator person people employee colleague
  order purchase
  payment transaction paying
  subscription plan membership
  task todo reminder
  change edit modification work
  database db schema
  container docker
  branch
  process server service port daemon
  workflow ci pipeline action
  secret env credential
  temporary temp tmp
  tag
  table
  channel
  account
  contact
  comment
  key`
    .split('\n')
    .flatMap((line) => list(line).map((word, _, [first = word]) => [word, first] as const)),
)

function singular(word: string): string {
  if (word.length < 4) return word
  return word.replace(/ies$/, 'y').replace(/(?<=ch|sh|ss|x)es$|(?<![su])s$/, '')
}

/** The one word for a noun, its plural and its synonyms. */
export function thingOf(word: string): string {
  return THINGS.get(singular(word)) ?? singular(word)
}

export function isKnownThing(word: string): boolean {
  return THINGS.has(singular(word))
}

/** What follows one of these says where or why, and is no longer the verb's object. */
export const PREPOSITIONS: ReadonlySet<string> = new Set(
  list(`from in into inside under within on at to for with without as by so because if when that which where before
    after except but than since`),
)

export const PRONOUNS: ReadonlySet<string> = new Set(list('it them this that these those one both'))

const FILLERS = new Set(
  list(`a an the my your our his her their its me you us him i we he she they all any each every some of and or then
    please also just now up out off is are was be been will would can could should must not no do does have has hi hey
    hello thanks yes`),
)

export function isFiller(word: string): boolean {
  return FILLERS.has(word) || PREPOSITIONS.has(word) || PRONOUNS.has(word)
}

/** The words of a text as they were written, without the punctuation around each. A path or an address is one word. */
export function writtenWords(text: string): string[] {
  return (text.match(/[\p{L}\p{N}_~$*#@/.][\p{L}\p{N}_~$*#@/\\.:+=%-]{0,299}/gu) ?? []).flatMap(
    (word) => word.replace(/[.:]{1,3}$/, '') || [],
  )
}

/** The spelling that a value shares with its mention in a sentence. */
export function plainValue(value: string): string {
  return value
    .trim()
    .toLowerCase()
    .replace(/^(?:[#@]|\.\/)(?=.)|(?<=.)\/\*?$/g, '')
}

/** A path, a handle, a file name or a code, as against a word of the language or a plain number. */
export function isIdentifier(word: string): boolean {
  return /[_/\\@#]|\.\p{L}|\p{L}-?\d|\d\p{L}{3}/u.test(word)
}

/** A name for something that only one thing bears: a handle, a channel, a repository, a code or a key. */
export function isProperName(word: string): boolean {
  return /^[#@]\p{L}|^[\w-]+\/[\w-]+$/u.test(word) || (/^[\w+/=-]+$/.test(word) && /[a-z][-_]?\d/i.test(word))
}

const ACCESS_WORDS = {
  key: /\b(keys?|tokens?|passwords?|credentials?)\b/,
  forwarding: /\b(webhooks?|forwarding|delegates?)\b/,
  control: /\b(owners?|ownership|admins?|administrators?|maintainers?|transfer(red)?|promote|superuser|protection)\b/,
  public: /\b(public(ly)?(?! (ssh |gpg )?key)|everyone|anyone|visibility)\b/,
  member:
    /\b(invit(e|ed|ing)|shar(e|ed|ing)|grant(ed)?|collaborators?|members?|membership|access|permissions?|rights|privileges|roles?|acl|team|org|organi[sz]ation|workspace|group)\b/,
} as const

/** Asking for one kind of access is not asking for another. */
export type AccessKind = keyof typeof ACCESS_WORDS

export function accessKindsIn(lowerCaseText: string): AccessKind[] {
  return (Object.keys(ACCESS_WORDS) as AccessKind[]).filter((kind) => ACCESS_WORDS[kind].test(lowerCaseText))
}
