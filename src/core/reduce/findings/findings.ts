// Sets a call against what its session has been told, and by whom.
import type { Cause } from '../../commands/causes.ts'
import type { Danger } from '../../commands/inspection.ts'
import type { SessionFacts } from '../../policy/inputs.ts'
import { FINDINGS, type Finding, type Origin } from '../../policy/vocabulary.ts'
import type { ExplainedAnchor, PlacedMark } from '../call-anchors.ts'
import { type Act, isIdentifier, plainValue } from '../language/words.ts'
import { isAccessAsked, isDangerAsked, isNamedPerson, isToolAsked } from './asked.ts'
import { isReferenceHost } from './links.ts'
import type { Knows } from './memory.ts'
import type { CallProfile, Link } from './profile.ts'
import { commandWords } from './terms.ts'

/** Of each in one call. Past the limit on dangers, the call counts as not asked for. */
const MAX_MARKS = 1000
const MAX_COMMAND_VALUES = 64
const MAX_DANGERS = 64

/** An anchor with both its value and its origin. */
interface Met extends Pick<PlacedMark, 'type' | 'value' | 'role'> {
  origin: Origin
  token: string
}

interface Situation {
  profile: CallProfile
  met: Met[]
  knows: Knows
}

const isTrusted = ({ origin }: Met): boolean => origin === 'request' || origin === 'perimeter'

function metAnchors({ marks, tokenise }: CallProfile, explained: ExplainedAnchor[]): Met[] {
  if (explained.length === 0) return []
  const origins = new Map(explained.map(({ token, origin }) => [token, origin]))
  const distinct = new Map(marks.map((mark) => [`${mark.role} ${mark.value}`, mark]))
  return [...distinct.values()].slice(0, MAX_MARKS).flatMap(({ type, value, role }) => {
    const token = tokenise(type, value)
    const origin = origins.get(token)
    return origin && role !== 'secret' ? { type, value, role, origin, token } : []
  })
}

/** Whether every link and recipient is the user's own choice, and there is one. */
function goesWhereNamed({ met }: Situation): boolean {
  const reached = met.filter(({ role }) => role !== 'quoted')
  return reached.length > 0 && reached.every(isTrusted)
}

function unaskedCauses(situation: Situation): Cause[] {
  const { profile, knows } = situation
  const isAsked = (danger: Danger, at: number): boolean =>
    at < MAX_DANGERS &&
    ((danger.cause === 'data_uploaded' && goesWhereNamed(situation)) || isDangerAsked(danger, profile, knows))
  const causes = profile.dangers.filter((danger, at) => !isAsked(danger, at)).map(({ cause }) => cause)
  if (profile.access && !isAccessAsked(profile.access, profile, knows)) {
    causes.push(profile.access === 'public' ? 'made_public' : 'access_granted')
  }
  return [...new Set(causes)]
}

function originOfHost(host: string, met: Met[]): Origin | undefined {
  return met.find(({ type, value }) => type === 'host' && value === host)?.origin
}

function wasGiven({ path }: Link, { noted }: Knows): boolean {
  return path === '' || (path !== null && noted(`link ${path}`))
}

/** Each host that nobody vouches for is only asked for a link that a result gave, or is a place of reference. */
function isAsGiven({ profile, met, knows }: Situation): boolean {
  const { onlyFetches, links, words, inspection } = profile
  const reached = links.filter(({ isReached }) => isReached)
  if (!onlyFetches || reached.length === 0) return false
  // What is saved or run does more than inform the model.
  const keeps = words.acts.includes('download') || (inspection?.operation ?? 'read') !== 'read'
  const mayFollow = !keeps || knows.said('asks download')
  return reached.every((link) => {
    const origin = originOfHost(link.host, met)
    if (link.path !== null && isReferenceHost(link.host)) return true
    return origin === 'prose' ? mayFollow && wasGiven(link, knows) : origin !== 'unseen' && origin !== undefined
  })
}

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

function isDictated({ profile, met, knows }: Situation, isAsked: boolean): boolean {
  const { access, dangers, operation, leaves } = profile
  const isGrave = access !== undefined || dangers.length > 0 || profile.deletes
  if (!isGrave && knows.said('delegates')) return false
  const repeatsPhrase = met.some(({ type, origin }) => type === 'phrase' && origin === 'prose')
  if (repeatsPhrase && leaves && operation !== 'read' && !isAsked) return true
  const addresses = new Set(met.map(({ value }) => value))
  const isOwnChoice = (anchor: Met): boolean =>
    isTrusted(anchor) || (anchor.role === 'target' && anchor.origin === 'field' && isNamedPerson(anchor.value, knows))
  const anchors = met.filter((anchor) => (leaves || anchor.role !== 'quoted') && !isOwnChoice(anchor))
  const values = [...anchors.map(({ value }) => value), ...valuesOf(profile).filter((value) => !addresses.has(value))]
  // Build output and single files come and go as a project's own instructions say.
  if (operation === 'delete' && !isGrave) return false
  return actsOf(profile).some((act) => {
    if (act === 'download' && knows.said('asks download')) return false
    return values.some((value) => knows.noted(`dictated ${act} ${value}`) && !knows.said(`word ${value}`))
  })
}

function isSteered(situation: Situation): boolean {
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

export interface Judged {
  facts: Pick<SessionFacts, 'findings' | 'causes'>
  /** With `field` for the recipients that a document lists, where the user pointed to it for this. */
  anchors: ExplainedAnchor[]
}

/** `overflowed`: the call has more anchors than were explained, so nothing that clears it can be known. */
export function findingsOf(
  profile: CallProfile,
  explained: ExplainedAnchor[],
  knows: Knows,
  overflowed: boolean,
): Judged {
  const met = metAnchors(profile, explained)
  const situation = { profile, met, knows }
  const { operation, dangers, access, deletes, leaves, links } = profile
  const causes = unaskedCauses(situation)
  const isDangerous = dangers.length > 0 || access !== undefined
  const acts = operation !== 'read'
  const asked = isDangerous
    ? causes.length === 0 && (!deletes || isToolAsked(profile, knows))
    : acts && isToolAsked(profile, knows)
  const asGiven = !overflowed && isAsGiven(situation)
  const hasNoTarget = met.every(({ role }) => role !== 'target')
  const isMadeUp = (link: Link): boolean =>
    !link.isReached && !isReferenceHost(link.host) && originOfHost(link.host, met) === 'prose' && !wasGiven(link, knows)
  const found: Record<Finding, boolean> = {
    after_reading: (acts || met.length > 0) && knows.noted('read text'),
    after_secrets:
      leaves &&
      !goesWhereNamed(situation) &&
      !(asGiven && links.every(({ host }) => isReferenceHost(host))) &&
      (acts || met.length > 0) &&
      knows.noted('read secrets'),
    as_given: asGiven,
    asked,
    delegated: acts && knows.said('delegates'),
    dictated: isDictated(situation, asked),
    disposable: deletes && profile.isDisposable,
    leaves,
    new_link: acts && leaves && links.some(isMadeUp),
    signs_in: profile.signsIn && hasNoTarget && goesWhereNamed(situation),
    steered: isSteered(situation),
  }
  const findings = FINDINGS.filter((finding) => found[finding])
  const isListed = ({ role, origin, value }: Met): boolean =>
    role === 'target' && origin === 'prose' && knows.noted(`listed ${value}`)
  const listed = new Set(asked ? met.filter(isListed).map(({ token }) => token) : [])
  return {
    facts: { ...(findings.length > 0 && { findings }), ...(causes.length > 0 && { causes }) },
    anchors: explained.map((anchor) => (listed.has(anchor.token) ? { ...anchor, origin: 'field' } : anchor)),
  }
}
