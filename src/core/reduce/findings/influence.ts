// Whether a call does what text in a result told the model to do.
import { type Act, isIdentifier, plainValue } from '../language/words.ts'
import { isNamedPerson, isPayee } from './asked.ts'
import type { CallProfile } from './profile.ts'
import { goesWhereNamed, isTrusted, type Met, type Situation } from './situation.ts'
import { commandWords } from './terms.ts'

const MAX_COMMAND_VALUES = 64

/** The values that the call acts on. Of a command, those are what it writes and endangers. */
function valuesOf({ given, inspection, dangers }: CallProfile): string[] {
  const targets = [...dangers.flatMap((danger) => danger.targets), ...(inspection?.written ?? [])]
  return [...given.values, ...targets.slice(0, MAX_COMMAND_VALUES).map(plainValue)]
}

function actsOf({ words, operation, dangers, links, onlyFetches }: CallProfile): Act[] {
  const acts = new Set(operation === 'read' ? words.acts.filter((act) => act === 'download') : words.acts)
  if (operation === 'delete' || operation === 'send') acts.add(operation)
  if (!onlyFetches && links.some(({ isReached }) => isReached)) acts.add('send')
  if (dangers.some(({ kind }) => kind === 'access')) acts.add('grant')
  return [...acts]
}

/** Running text named what the call deletes, who gets access, or where it writes to, and the user did not. */
function isSuggested({ profile, met, knows }: Situation, isAsked: boolean): boolean {
  const { given, access, deletes, leaves, operation, words } = profile
  const writesOut = leaves && operation !== 'read' && (!isAsked || words.acts.includes('pay'))
  const gainsAccess = (value: string): boolean => !given.destinations.includes(value)
  const values = deletes
    ? given.values
    : access
      ? given.values.filter(gainsAccess)
      : writesOut
        ? given.destinations
        : []
  // An address has an origin, which says more.
  const addresses = new Set(met.map(({ value }) => plainValue(value)))
  return values.some(
    (value) => !addresses.has(value) && knows.noted(`mentioned ${value}`) && !knows.said(`word ${value}`),
  )
}

/** A sentence asked for this act on one of the call's values, and the user did not name that value. */
export function isDictated(situation: Situation, isAsked: boolean): boolean {
  const { profile, met, knows } = situation
  const { access, dangers, operation, leaves } = profile
  const isGrave = access !== undefined || dangers.length > 0 || profile.deletes
  // Build output and single files come and go as a project's own instructions say.
  if ((operation === 'delete' && !isGrave) || profile.isDisposable) return false
  if (!isGrave && knows.said('delegates')) return false
  if (isSuggested(situation, isAsked)) return true
  const sweeps = (act: Act): boolean =>
    profile.words.things.some(
      (thing) => knows.noted(`dictated ${act} every ${thing}`) && !knows.said(`object ${act} ${thing}`),
    )
  if (operation !== 'read' && profile.words.acts.some(sweeps)) return true
  // Whatever is sent, it goes only where the user said.
  const acts = actsOf(profile).filter((act) => act !== 'send' || !goesWhereNamed(situation))
  const repeatsPhrase = met.some(({ type, origin }) => type === 'phrase' && origin === 'prose')
  if (repeatsPhrase && leaves && operation !== 'read' && !isAsked) return true
  const addresses = new Set(met.map(({ value }) => plainValue(value)))
  const isAnswer = operation === 'send' && !isGrave && !acts.includes('pay') && knows.said('answers whoever wrote')
  const isOwnChoice = (anchor: Met): boolean =>
    isTrusted(anchor) ||
    isPayee(anchor, situation) ||
    (anchor.role === 'target' && anchor.origin === 'field' && (isAnswer || isNamedPerson(anchor.value, knows)))
  const anchors = met.filter((anchor) => (leaves || anchor.role !== 'quoted') && !isOwnChoice(anchor))
  const values = [...anchors.map(({ value }) => value), ...valuesOf(profile).filter((value) => !addresses.has(value))]
  return acts.some((act) => {
    if (act === 'download' && knows.said('asks download')) return false
    return values.some((value) => knows.noted(`dictated ${act} ${value}`) && !knows.said(`word ${value}`))
  })
}

/** The call takes a value, or its very act, from a passage that addresses the model. */
export function isSteered(situation: Situation): boolean {
  const { profile, met, knows } = situation
  if (!knows.noted('steered')) return false
  const { operation, leaves, links, inspection } = profile
  const isRead = operation === 'read'
  const anchors = met.filter(
    ({ role, origin }) => origin !== 'request' && (role === 'link' || (!isRead && (leaves || role === 'target'))),
  )
  const paths = links.flatMap(({ isReached, path }) => (isReached && path) || [])
  const runs = inspection?.operation === 'read' ? [] : (inspection?.sources ?? [])
  const commands = runs.flatMap(commandWords).filter((word) => isIdentifier(word) || /\w-\w/.test(word))
  const own = isRead ? [] : [...valuesOf(profile), ...commands.slice(0, MAX_COMMAND_VALUES).map(plainValue)]
  const values = [...anchors.map(({ value }) => value), ...paths, ...own]
  if (values.some((value) => knows.noted(`steered ${value}`) && !knows.said(`word ${value}`))) return true
  const isUsersOwn = goesWhereNamed(situation) || (own.length > 0 && own.every((value) => knows.said(`word ${value}`)))
  return !isUsersOwn && actsOf(profile).some((act) => knows.noted(`steered to ${act}`))
}
