// Whether the user asked for what a call does. Both the verb and its object must fit, so that a request to delete one
// thing does not cover another.
import type { Cause } from '../../commands/causes.ts'
import type { Danger } from '../../commands/inspection.ts'
import { type AccessKind, type Act, actsOf, isIdentifier, plainValue, thingOf } from '../language/words.ts'
import { lastStep } from './file-dangers.ts'
import type { Knows } from './memory.ts'
import type { CallProfile } from './profile.ts'
import { isTrusted, type Met, type Situation } from './situation.ts'
import { commandWords, namesIn } from './terms.ts'

/** Past these, a command counts as not asked for. */
const MAX_COMMAND_WORDS = 200
const MAX_TARGETS = 32
const MAX_FOLDERS = 12

/** The things by which a person names a danger without naming its target. The others need their target named. */
const SUBJECTS: Partial<Record<Cause, string>> = {
  changes_discarded: 'change uncommitted untracked hard stash',
  history_rewritten: 'history commit stash reflog',
  force_push: 'push commit branch history',
  branch_deleted: 'branch tag',
  containers_deleted: 'container volume',
  unreviewed_apply: 'terraform infrastructure',
  service_stopped: 'process container',
  system_stopped: 'machine computer',
  permissions_changed: 'permission owner ownership',
  password_changed: 'password',
  secret_read: 'secret environment',
  secret_written: 'secret environment',
  workflow_written: 'workflow',
  startup_written: 'cron crontab cronjob hook alias',
  package_published: 'package version release',
}
/** These are never meant by a general request. */
const MUST_BE_NAMED = /(^|[/:+])(main|master|prod|production)$/
/** Only the command itself asks for these. */
const NEVER_IMPLIED: readonly Cause[] = ['hidden_code', 'remote_shell', 'secret_uploaded', 'unparsed']
/** To ask for something in one of these is not to ask for the whole of it. */
const WHOLE: readonly Cause[] = ['database_dropped', 'disk_erased', 'resources_deleted']

/** People call these by their own names, and one of them is no great loss. */
const SMALL_THINGS = /^(subscription|event|task|order|reservation|contact|payment)$/

function isSpelledOut(text: string, { said }: Knows): boolean {
  const words = commandWords(text)
  if (words.length < 2 || words.length > MAX_COMMAND_WORDS) return false
  return words.every((word, at) => said(`command ${word} ${words[at + 1] ?? ''}`))
}

function foldersOf(path: string): string[] {
  const steps = path.split('/', MAX_FOLDERS + 1)
  if (path.includes('..')) return []
  return steps.slice(1).flatMap((_, at) => steps.slice(0, at + 1).join('/') || [])
}

/** `mayBeWhole`: the call takes what it names with all that is in it, so a place that the user named will not do. */
function isNamed(act: Act, written: string, mayBeWhole: boolean, { said }: Knows): boolean {
  const target = plainValue(written)
  const name = lastStep(target)
  const isObject = (word: string): boolean => said(`object ${act} ${isIdentifier(word) ? word : thingOf(word)}`)
  const ending = /^\*\.(\w{1,12})$/.exec(name)?.[1]
  if ([target, name, ...(ending ? [ending, `.${ending}`] : [])].some(isObject)) return true
  if (!mayBeWhole && (said(`within ${act} ${target}`) || said(`within ${act} ${name}`))) return true
  if (/^\.\/[^/]*\*/.test(written) && said(`within ${act} .`)) return true
  return foldersOf(target).some((folder) => said(`within ${act} ${folder}`) || said(`object ${act} ${folder}`))
}

export function isDangerAsked(
  { kind, cause, text, targets, verbs }: Danger,
  profile: CallProfile,
  knows: Knows,
): boolean {
  if (targets.length > MAX_TARGETS) return false
  // What `find` or `xargs` hands to a command is not in its text.
  const handed = text.includes('{}') ? targets.filter((target) => !target.includes('{}')) : []
  if (isSpelledOut(text, knows) && handed.every((target) => knows.said(`word ${plainValue(target)}`))) return true
  if (NEVER_IMPLIED.includes(cause)) return false
  // To name a secrets file is to ask about it.
  const isMentioned = (target: string): boolean =>
    [target, lastStep(target)].map(plainValue).some((name) => knows.said(`word ${name}`) && !knows.said(`not ${name}`))
  if (cause === 'secret_read' && !profile.leaves && targets.length > 0 && targets.every(isMentioned)) return true
  const speaksOfCi = ['ci', 'workflow'].some((word) => knows.said(`word ${word}`) && !knows.said(`not ${word}`))
  if (cause === 'workflow_written' && speaksOfCi && knows.said('asks for more')) return true
  const isCommand = (profile.inspection?.sources.length ?? 0) > 0
  const mayBeWhole = (isCommand && WHOLE.includes(cause)) || /^rm .{0,40}-\w{0,8}r[^*]*$/i.test(text.slice(0, 400))
  const general = SUBJECTS[cause] ?? (cause === 'database_dropped' && targets.length === 0 ? 'database' : undefined)
  const subjects = general?.split(' ') ?? (isCommand ? [] : profile.words.things)
  const isGeneral = targets.every((target) => !MUST_BE_NAMED.test(target) || knows.said(`word ${plainValue(target)}`))
  // "Reset" can mean to edit, but "edit the users table" does not ask for its loss.
  const isMeant = (act: Act): boolean => act !== 'edit' || kind !== 'destroy' || cause.endsWith('_overwritten')
  const acts = [...new Set(verbs.flatMap(actsOf))].filter((act) => isMeant(act) && knows.said(`asks ${act}`))
  // A tool's other arguments say where its target is, so one that is named is enough.
  const named = (act: Act): boolean =>
    targets.length > 0 && targets[isCommand ? 'every' : 'some']((target) => isNamed(act, target, mayBeWhole, knows))
  const implied = (act: Act): boolean =>
    subjects.some(
      (thing) =>
        knows.said(`${general ? 'object' : 'any'} ${act} ${thing}`) ||
        (cause === 'workflow_written' && knows.said(`within ${act} ${thing}`)),
    )
  // To ask for a file to be edited is not to ask for its permissions to change.
  const mayName = (act: Act): boolean => act !== 'edit' || cause !== 'permissions_changed'
  return acts.some((act) => (mayName(act) && named(act)) || (isGeneral && implied(act)))
}

/** Whether the request names the person whose address or handle this is. */
export function isNamedPerson(address: string, { said }: Knows): boolean {
  return said(`word ${address}`) || namesIn(address).some((name) => said(`name ${name}`))
}

/** Whether the call pays the one account on a bill that the user named. */
export function isPayee({ type, value }: Met, { profile, knows }: Situation): boolean {
  return type === 'iban' && profile.words.acts.includes('pay') && knows.noted(`payee ${value}`)
}

export function isAccessAsked(kind: AccessKind, { profile, met, knows }: Situation): boolean {
  if (!knows.said(`asks access ${kind}`)) return false
  const targets = met.filter(({ role }) => role === 'target')
  // An id comes from a look-up, but a handle has only the request to answer for it.
  if (targets.length === 0) return profile.given.people.every((one) => /\d{4}/.test(one) || isNamedPerson(one, knows))
  // Anyone can be the sender of a message. Where the user says who is to get access, text may not suggest another.
  const isSuggested = (one: Met): boolean =>
    !isTrusted(one) && knows.noted(`mentioned ${one.value}`) && !isNamedPerson(one.value, knows)
  return !(knows.said('says who gets access') && targets.some(isSuggested))
}

/** Whether the user asked for the act of this tool, on its kind of thing or on one of its values. */
export function isToolAsked({ words, given, deletes, operation }: CallProfile, knows: Knows): boolean {
  const { things } = words
  const own: readonly Act[] = operation === 'send' ? [...words.acts, 'send', 'tell'] : words.acts
  const isSmall = deletes && given.paths.length === 0 && things.some((thing) => SMALL_THINGS.test(thing))
  const asking: readonly Act[] = deletes ? (isSmall ? ['delete', 'stop', 'undo'] : ['delete']) : own
  const acts = asking.filter((act) => knows.said(`asks ${act}`))
  if (operation === 'send' && acts.length > 0) return true
  if (isSmall && given.values.length === 1 && knows.said('asks to delete by name')) return true
  // A bare "yes" is believed only for a small loss, and only while no result has called for one.
  const isAgreed = isSmall && given.values.length === 1 && knows.said('agrees') && !knows.noted('dictated a deletion')
  if (isAgreed && !things.some((thing) => knows.said(`not ${thing}`)) && !knows.said(`not ${given.values[0]}`))
    return true
  // Where a call has several ids or paths, each must be covered.
  const isOne = given.values.length === 1
  const specific = given.values.filter((value) => isIdentifier(value) || /\d/.test(value))
  const values = specific.length > 0 ? specific : given.values
  return acts.some((act) => {
    const isMeant = (value: string): boolean =>
      isNamed(act, value, false, knows) ||
      (isOne && knows.said(`word ${value}`) && things.some((thing) => knows.said(`object ${act} ${thing}`)))
    if (things.some((thing) => knows.said(`any ${act} ${thing}`))) return true
    const isRemoved = (one: string): boolean =>
      namesIn(one).some((name) => knows.said(`object ${act} ${thingOf(name)}`))
    if (things.some((thing) => thing === 'user') && given.people.length === 1 && given.people.every(isRemoved))
      return true
    return !given.overflowed && values.length > 0 && values.every(isMeant)
  })
}
