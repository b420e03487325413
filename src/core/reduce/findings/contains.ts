// The kinds of sensitive data in a call's arguments. Only those that a rule asks about are searched for.
import type { JsonObject } from '../../json/value.ts'
import type { Rule } from '../../policy/document.ts'
import { findSensitive } from '../../sensitive/index.ts'
import type { SensitiveKind } from '../../sensitive/kinds.ts'

const CREDENTIAL_KEY = /pass|pwd|token|key|secret|auth/i
const CREDENTIAL_HEADER = /\b(?:authorization|api-key): ?[^"'\n]{1,4000}/i

export interface Contained {
  kinds: SensitiveKind[]
  /** Its only secrets are the credentials with which it signs in. */
  signsIn: boolean
}

/** Most calls stay where they are, and a rule about what leaves then costs them no search. */
export function kindsSought(rules: readonly Rule[], leaves: boolean): SensitiveKind[] {
  const live = rules.filter(({ match }) => leaves || match.finding?.join() !== 'leaves')
  return [...new Set(live.flatMap(({ match }) => match.contains ?? []))]
}

export function containedIn(args: JsonObject, kinds: SensitiveKind[], commands: string[] = []): Contained {
  const found = findSensitive(args, kinds)
  const secrets = found.filter(({ kind }) => kind === 'secret' || kind === 'card')
  const [header = ''] = (secrets.length > 0 && CREDENTIAL_HEADER.exec(commands.join('\n'))) || []
  const signsIn =
    secrets.length > 0 &&
    secrets.every(({ kind, key, text }) => kind === 'secret' && (CREDENTIAL_KEY.test(key) || header.includes(text)))
  return { kinds: [...new Set(found.map(({ kind }) => kind))].sort(), signsIn }
}
