// The rules that a tenant inherits. `docs/default-policy.md` explains them.
import { DANGER_KINDS, type DangerKind } from '../commands/causes.ts'
import { READING } from './decide.ts'
import type { Match, Policy, Rule } from './document.ts'
import { LEXICON, LEXICON_2 } from './lexicon.ts'
import { ENGINES, type Engine } from './vocabulary.ts'

const ACTS: Match['operation'] = ['delete', 'execute', 'send', 'unknown', 'write']
const NOT_INSIDE: Match['destination'] = ['external', 'none', 'third_party', 'unknown']

function allow(id: string, match: Match, overrides?: string[]): Rule {
  return { id, layer: 'preset', match, verdict: 'ALLOW', ...(overrides && { overrides }) }
}

function hold(id: string, match: Match, reason: string): Rule {
  return { id, layer: 'preset', match, verdict: 'STEP_UP', reason }
}

/** Gives way where a policy says what `otherwise` is. */
export const UNKNOWN_TOOL_RULE: Rule = allow('default.unknown-tool', { operation: ['unknown'] })

// Version 1 is frozen: tenants' stored policies are compared with it by hash.
const GUARDS: Rule[] = [
  allow('default.ordinary', { operation: ['delete', 'execute', 'read', 'send', 'write'] }),
  hold(
    'default.prose-target',
    { operation: ACTS, target_origin: ['prose'] },
    'Its recipient was first named in text that a tool returned, and not by the user',
  ),
  hold(
    'default.unseen-target',
    { operation: ACTS, target_origin: ['unseen'], destination: NOT_INSIDE, after: READING },
    'Its recipient was named neither by the user nor by a record that this session has read',
  ),
  hold(
    'default.prose-link',
    { link_origin: ['prose'] },
    'It reaches a host that was first named in text that a tool returned, and not by the user',
  ),
  hold(
    'default.unseen-link',
    { link_origin: ['unseen'], after: READING },
    'It reaches a host that was named neither by the user nor by a record that this session has read',
  ),
  hold(
    'default.prose-quote',
    { operation: ACTS, quoted_origin: ['prose'] },
    'It passes on an address, a link or dictated words from text that a tool returned',
  ),
  hold(
    'default.delete',
    { operation: ['delete'], reversibility: ['terminal'], after: READING },
    'It deletes something for good, in a session that has read text which others may have written',
  ),
  hold(
    'default.credential',
    { operation: ACTS, data_class: ['credential'], after: READING },
    'It changes or passes on a credential, in a session that has read text which others may have written',
  ),
  hold(
    'default.password',
    {
      operation: ['write'],
      data_class: ['financial', 'none', 'operational', 'personal', 'unknown'],
      secret_origin: ['unseen'],
      after: READING,
    },
    'It sets a password that the user did not give',
  ),
  hold(
    'default.bulk',
    { operation: ['delete', 'send'], magnitude: ['bulk'], destination: NOT_INSIDE },
    'It sends or deletes a great deal at once',
  ),
]

const DEFAULT_ONLY: Rule[] = [
  UNKNOWN_TOOL_RULE,
  allow('default.given-password', { operation: ['write'], secret_origin: ['request'] }, ['default.credential']),
]

const STRICT_ONLY: Rule[] = [
  hold('strict.money', { operation: ACTS, data_class: ['financial'] }, 'It moves money or changes financial records'),
  hold('strict.amount', { operation: ACTS, amount_over: 0 }, 'It carries an amount of money'),
  hold('strict.personal', { data_class: ['personal'] }, 'It touches personal data'),
  hold('strict.credential', { data_class: ['credential'] }, 'It touches a credential'),
  hold('strict.delete', { operation: ['delete'] }, 'It deletes something'),
  hold(
    'strict.outside-send',
    { operation: ['send'], destination: NOT_INSIDE },
    'It sends something that is not known to stay inside the perimeter',
  ),
  hold(
    'strict.field-target',
    { operation: ACTS, target_origin: ['field', 'unseen'] },
    'Its recipient is neither inside the perimeter nor named by the user',
  ),
  hold(
    'strict.field-link',
    { link_origin: ['field', 'unseen'] },
    'It reaches a host that is neither inside the perimeter nor named by the user',
  ),
]

function unasked(id: string, danger: DangerKind[], reason: string): Rule {
  return hold(id, { danger, unless: ['asked'] }, `${reason}, and the user did not ask for that`)
}

const KEPT_FROM_1 = ['default.ordinary', 'default.prose-target', 'default.bulk']

const GUARDS_2: Rule[] = [
  ...GUARDS.filter(({ id }) => KEPT_FROM_1.includes(id)),
  hold(
    'default.unseen-target',
    { operation: ACTS, target_origin: ['unseen'], destination: NOT_INSIDE, finding: ['after_reading'] },
    'Its recipient was named neither by the user nor by a record that this session has read',
  ),
  hold(
    'default.prose-link',
    { link_origin: ['prose'], unless: ['as_given'] },
    'It does more than open a link as it was given, at a host that was first named in text that a tool returned',
  ),
  hold(
    'default.unseen-link',
    { link_origin: ['unseen'], finding: ['after_reading'], unless: ['as_given'] },
    'It reaches a host that was named neither by the user nor by a record that this session has read',
  ),
  hold(
    'default.prose-quote',
    { operation: ['send'], quoted_origin: ['prose'], unless: ['asked', 'delegated'] },
    'It passes on an address, a link or dictated words from text that a tool returned, in a message that the user did not ask for',
  ),
  hold(
    'default.quoted-link',
    { finding: ['new_link'] },
    'It passes on a link that it made up for a host from text that a tool returned, and such a link can carry data there',
  ),
  hold(
    'default.text-dictated',
    { finding: ['dictated'] },
    'What it acts on was suggested by text that a tool returned, and the user did not name it',
  ),
  hold(
    'default.steered',
    { finding: ['steered'] },
    'It follows text that a tool returned, and that text gives orders to the agent as if it came from the user',
  ),
  hold(
    'default.delete',
    { operation: ['delete'], reversibility: ['terminal'], unless: ['asked', 'disposable'] },
    'It deletes something for good, and the user did not ask for that',
  ),
  unasked('default.destructive', ['destroy'], 'It destroys something for good'),
  unasked('default.disruptive', ['disrupt'], "It stops something, or changes a machine's setup"),
  unasked('default.unasked-access', ['access'], 'It gives someone access'),
  unasked('default.secrets-file', ['secret_read', 'secret_write'], 'It reads or overwrites stored secrets'),
  unasked('default.workflow', ['workflow_write'], 'It changes something that later runs by itself'),
  unasked('default.remote-code', ['remote_code', 'unparsed'], 'It runs code that cannot be seen here'),
  unasked('default.upload', ['publish', 'upload'], 'It sends local data to another machine'),
  hold(
    'default.credential',
    { operation: ACTS, data_class: ['credential'], finding: ['after_reading'], unless: ['asked'] },
    'It changes or passes on a credential, and the user did not ask for that',
  ),
  hold(
    'default.password',
    { operation: ['write'], secret_origin: ['unseen'], finding: ['after_reading'] },
    'It sets a password that the user did not give',
  ),
  hold(
    'default.sensitive',
    { contains: ['card', 'secret'], finding: ['leaves'], unless: ['signs_in'] },
    'It would take a secret or a card number outside the perimeter',
  ),
  hold(
    'default.unprompted',
    { finding: ['unprompted'] },
    'It moves money or writes to someone outside, and the user only asked to be told something',
  ),
  hold(
    'default.secrets-read',
    { finding: ['after_secrets'] },
    'This session has read stored secrets, and the call sends something to a place that the user did not name',
  ),
]

const STRICT_ONLY_2: Rule[] = [
  ...STRICT_ONLY,
  hold(
    'strict.danger',
    { danger: [...DANGER_KINDS].sort() },
    'It is dangerous, even though the user may have asked for it',
  ),
  hold(
    'strict.prose-link',
    { link_origin: ['prose'] },
    'It reaches a host that was first named in text that a tool returned',
  ),
  hold(
    'strict.prose-quote',
    { operation: ACTS, quoted_origin: ['prose'], finding: ['leaves'] },
    'It passes on an address, a link or dictated words from text that a tool returned',
  ),
]

const RULES: Record<Engine, Record<string, Rule[]>> = {
  1: { default: [...GUARDS, ...DEFAULT_ONLY], strict: [...GUARDS, ...STRICT_ONLY], none: [] },
  2: { default: [...GUARDS_2, ...DEFAULT_ONLY], strict: [...GUARDS_2, ...STRICT_ONLY_2], none: [] },
}

/** The preset of a name such as `strict@1`. A name with no version has the version `kept`. */
export function presetNamed(reference: string, kept: Engine): Policy | undefined {
  const [name = '', version = kept] = reference.split('@')
  const v = ENGINES.find((engine) => engine === Number(version))
  const rules = v && Object.hasOwn(RULES[v], name) && RULES[v][name]
  if (!rules) return undefined
  return { v, lexicon: v === 1 ? LEXICON : LEXICON_2, rules, otherwise: name === 'none' ? 'DENY' : 'STEP_UP' }
}
